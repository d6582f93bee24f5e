"""The queue of triages, as those who fill it and look into it see it. It needs no worker."""

from collections.abc import Collection
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Any

from sqlalchemy import ColumnElement, Engine, Row, exists, func, select

from bot.store.database import exclusive
from bot.store.jobs import State, hold, jobs, workers
from bot.store.schema import Now, insert
from handlers.requests import TriageRequest

LEASE_SECONDS = 30  # A worker that has been silent for this long is taken for dead.
UNFINISHED = (State.QUEUED, State.RUNNING)


class Priority(IntEnum):
    COMMAND = 1
    AUTOMATIC = 2


@dataclass(frozen=True)
class Job:
    """A row of `bot.store.jobs.jobs`. Times are seconds since 1970."""

    id: int
    key: str
    repository_id: int
    repository: str
    number: int
    request: dict[str, Any]
    priority: Priority
    state: State
    ending: State | None
    error: str | None
    worker: str | None
    run: str | None
    resume_from: str | None
    starts: int
    deaths: int
    queued_at: float
    started_at: float | None
    finished_at: float | None

    @classmethod
    def from_row(cls, row: Row[Any]) -> "Job":
        values = {field.name: getattr(row, field.name) for field in fields(cls)}
        values["priority"], values["state"] = Priority(row.priority), State(row.state)
        values["ending"] = row.ending and State(row.ending)
        return cls(**values)

    def __str__(self) -> str:
        return f"Job {self.id} ({self.repository}#{self.number})"


@dataclass(frozen=True)
class Load:
    queued: int
    running: int
    oldest_seconds: float  # How long the oldest queued job has waited.
    workers: int  # Those that are alive.


def is_alive() -> ColumnElement[bool]:
    return workers.c.seen_at > Now() - LEASE_SECONDS


class Queue:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def enqueue(self, key: str, request: TriageRequest, priority: Priority) -> int:
        """Return the job's id. A `key` that was given before adds nothing."""
        with self._engine.begin() as connection:
            new = insert(connection, jobs).values(
                key=key,
                installation_id=request.installation_id,
                repository_id=request.repository_id,
                repository=request.repository,
                number=request.number,
                request=request.model_dump(mode="json"),
                priority=priority,
                state=State.QUEUED,
                queued_at=Now(),
            )
            connection.execute(new.on_conflict_do_nothing())
            return int(connection.execute(select(jobs.c.id).filter_by(key=key)).scalar_one())

    def require_mine(self, run: str) -> None:
        """Raise NotMineError unless `run` is the one run that may write to its issue.

        It also renews the worker's lease, so no takeover can begin just after the answer.
        """
        with exclusive(self._engine, "jobs") as connection:
            worker = hold(connection, run)
            connection.execute(workers.update().filter_by(name=worker).values(seen_at=Now()))

    def cancel_issue(self, repository_id: int, number: int) -> list[Job]:
        """Stop an issue's unfinished jobs and return them. The caller tells the issue."""
        cancel = (
            jobs.update()
            .filter_by(repository_id=repository_id, number=number)
            .where(jobs.c.state.in_(UNFINISHED))
            .values(state=State.CANCELLED, ending=None, finished_at=Now())
        )
        with exclusive(self._engine, "jobs") as connection:
            return [Job.from_row(row) for row in connection.execute(cancel.returning(jobs))]

    def cancel(self, job_id: int) -> bool:
        """Stop an unfinished job. If it had started, a worker then clears its progress comment."""
        with exclusive(self._engine, "jobs") as connection:
            job = jobs.update().filter_by(id=job_id).where(jobs.c.state.in_(UNFINISHED))
            waiting = job.where(jobs.c.starts == 0).values(state=State.CANCELLED, finished_at=Now())
            begun = job.values(state=State.QUEUED, ending=State.CANCELLED, resume_from=None)
            return any(connection.execute(change).rowcount for change in (waiting, begun))

    def retry(self, job_id: int) -> bool:
        """Queue a failed or cancelled job again, from its first step."""
        again = (
            jobs.update()
            .filter_by(id=job_id)
            .where(jobs.c.state.in_((State.FAILED, State.CANCELLED)))
            .values(state=State.QUEUED, queued_at=Now(), deaths=0)
            .values(dict.fromkeys(("ending", "error", "resume_from", "finished_at")))
        )
        with exclusive(self._engine, "jobs") as connection:
            return connection.execute(again).rowcount > 0

    def get(self, job_id: int) -> Job | None:
        found = self.find(id=job_id)
        return found[0] if found else None

    def find(
        self,
        *,
        states: Collection[State] = (),
        repository: str | None = None,
        limit: int | None = None,
        **equal: object,
    ) -> list[Job]:
        """The newest first. `equal` names columns, such as `repository_id` and `number`."""
        query = select(jobs).filter_by(**equal).order_by(jobs.c.id.desc()).limit(limit)
        if states:
            query = query.where(jobs.c.state.in_(states))
        if repository:
            query = query.where(func.lower(jobs.c.repository) == repository.lower())
        with self._engine.connect() as connection:
            return [Job.from_row(row) for row in connection.execute(query)]

    def load(self) -> Load:
        queued, running = (jobs.c.state == state for state in UNFINISHED)
        parts = (
            select(func.count()).where(queued),
            select(func.count()).where(running),
            select(func.coalesce(Now() - func.min(jobs.c.queued_at), 0)).where(queued),
            select(func.count()).where(is_alive()),
        )
        with self._engine.connect() as connection:
            return Load(*connection.execute(select(*(p.scalar_subquery() for p in parts))).one())

    def is_busy(self) -> bool:
        """Whether a live worker has jobs to do. A sweep gives way to them."""
        busy = exists().where(jobs.c.state.in_(UNFINISHED)) & exists().where(is_alive())
        with self._engine.connect() as connection:
            return bool(connection.scalar(select(busy)))
