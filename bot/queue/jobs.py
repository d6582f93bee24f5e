"""The record of jobs, as those who add to it and look into it see it. It needs no dbos."""

from collections.abc import Collection
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Any

from sqlalchemy import ColumnElement, Engine, Row, exists, func, select

from bot.queue.names import INTAKE
from bot.store.database import exclusive
from bot.store.job_state import UNFINISHED, JobState
from bot.store.jobs import hold, jobs, workers
from bot.store.schema import Now, insert, storable
from handlers.requests import TriageRequest

LEASE_SECONDS = 30  # A worker that has been silent for this long is taken for dead.

# Takes a job away from its run, which can then write nothing. The dispatcher gives it a new one.
RELEASED = {
    "state": JobState.QUEUED,
    "run": None,
    "resume_from": func.coalesce(jobs.c.run, jobs.c.resume_from),
    "due_at": None,
}


class Priority(IntEnum):
    """The lowest goes first."""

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
    priority: int
    state: JobState
    ending: JobState | None
    error: str | None
    worker: str | None
    run: str | None
    resume_from: str | None
    starts: int
    deaths: int
    outages: int
    fault: str | None
    queued_at: float
    due_at: float | None
    started_at: float | None
    finished_at: float | None

    @classmethod
    def from_row(cls, row: Row[Any]) -> "Job":
        values = {field.name: getattr(row, field.name) for field in fields(cls)}
        values |= {"state": JobState(row.state), "ending": row.ending and JobState(row.ending)}
        return cls(**values)

    @property
    def is_intake(self) -> bool:
        """Whether it stands for an event that could not be taken in, and not for a triage."""
        return self.request.get("kind") == INTAKE

    @property
    def subject(self) -> str:
        return f"{self.repository}#{self.number}" if self.number else self.repository

    def __str__(self) -> str:
        return f"Job {self.id} ({self.subject})"


@dataclass(frozen=True)
class QueueLoad:
    queued: int
    running: int
    oldest_seconds: float  # How long the oldest queued job has waited.
    workers: int  # Those that are alive.


def is_alive() -> ColumnElement[bool]:
    return workers.c.seen_at > Now() - LEASE_SECONDS


class JobQueue:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def enqueue(self, key: str, request: TriageRequest) -> int:
        """Return the job's id. A `key` that was given before adds nothing."""
        issue = {"repository_id": request.repository_id, "number": request.number}
        with exclusive(self._engine, "jobs") as connection:
            if request.command:  # Or it would wait for that job, at the back of the queue.
                ahead = jobs.update().filter_by(
                    **issue, state=JobState.QUEUED, starts=0, priority=Priority.AUTOMATIC
                )
                connection.execute(ahead.values(RELEASED))
            new = insert(connection, jobs).values(
                **issue,
                key=key,
                installation_id=request.installation_id,
                repository=request.repository,
                request=request.model_dump(mode="json"),
                priority=Priority.COMMAND if request.command else Priority.AUTOMATIC,
                state=JobState.QUEUED,
                queued_at=Now(),
            )
            connection.execute(new.on_conflict_do_nothing())
            return int(connection.execute(select(jobs.c.id).filter_by(key=key)).scalar_one())

    def add_failed_intake(self, delivery: str, event: dict[str, Any], error: str) -> Job | None:
        """Keep an event as a failed job, whose retry takes it in. None if it is kept already."""
        whose = {name: event.get(name, 0) for name in ("installation_id", "repository_id")}
        with exclusive(self._engine, "jobs") as connection:
            new = insert(connection, jobs).values(
                **whose,
                key=f"{delivery}/{INTAKE}",
                repository=event.get("repository", f"installation {whose['installation_id']}"),
                number=event.get("number", 0),
                request={**whose, "kind": INTAKE, "delivery": delivery, "event": event},
                priority=Priority.COMMAND,
                state=JobState.FAILED,
                error=storable(error),
                queued_at=Now(),
                finished_at=Now(),
            )
            row = connection.execute(new.on_conflict_do_nothing().returning(jobs)).first()
        return Job.from_row(row) if row else None

    def require_mine(self, run: str) -> None:
        """Raise RunReplacedError unless `run` is the one run that may write to its issue.

        It also renews the worker's lease, so no takeover can begin just after the answer.
        """
        with exclusive(self._engine, "jobs") as connection:
            worker = hold(connection, run)
            connection.execute(workers.update().filter_by(name=worker).values(seen_at=Now()))

    def cancel_issue(self, repository_id: int, number: int) -> None:
        """Stop the jobs of an issue that is gone, and so cannot be told."""
        its = (jobs.c.repository_id == repository_id) & (jobs.c.number == number)
        self._change(its, UNFINISHED, state=JobState.CANCELLED, ending=None, finished_at=Now())

    def cancel(self, job_id: int) -> bool:
        """Stop an unfinished job. If it had started, a worker then clears its progress comment."""
        job = jobs.c.id == job_id
        return self._change(
            job & (jobs.c.starts == 0), UNFINISHED, state=JobState.CANCELLED, finished_at=Now()
        ) or self._change(job, UNFINISHED, **RELEASED, ending=JobState.CANCELLED)

    def retry(self, job_id: int) -> bool:
        """Queue a failed or cancelled job again, from its first step."""
        columns = ("run", "resume_from", "ending", "error", "fault", "due_at", "finished_at")
        cleared = dict.fromkeys(columns)
        fresh = {"state": JobState.QUEUED, "queued_at": Now(), "deaths": 0, "outages": 0}
        stopped = (JobState.FAILED, JobState.CANCELLED)
        return self._change(jobs.c.id == job_id, stopped, **cleared, **fresh)

    def get(self, job_id: int) -> Job | None:
        return next(iter(self.find(id=job_id)), None)

    def find(
        self,
        *,
        states: Collection[JobState] = (),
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

    def load(self) -> QueueLoad:
        queued, running = (jobs.c.state == state for state in UNFINISHED)
        parts = (
            select(func.count()).where(queued),
            select(func.count()).where(running),
            select(func.coalesce(Now() - func.min(jobs.c.queued_at), 0)).where(queued),
            select(func.count()).where(is_alive()),
        )
        query = select(*(part.scalar_subquery() for part in parts))
        with self._engine.connect() as connection:
            return QueueLoad(*connection.execute(query).one())

    def held_up(self) -> dict[str, int]:
        """How many jobs wait for each fault of the machine to pass."""
        query = select(jobs.c.fault, func.count()).group_by(jobs.c.fault).order_by(jobs.c.fault)
        query = query.where(jobs.c.state == JobState.QUEUED, jobs.c.fault.is_not(None))
        with self._engine.connect() as connection:
            return dict(connection.execute(query).all())

    def is_busy(self) -> bool:
        """Whether a live worker has jobs to do. A sweep gives way to them."""
        to_do = exists().where(jobs.c.state.in_(UNFINISHED), jobs.c.fault.is_(None))
        busy = to_do & exists().where(is_alive())
        with self._engine.connect() as connection:
            return bool(connection.scalar(select(busy)))

    def _change(
        self, which: ColumnElement[bool], states: Collection[JobState], /, **values: Any
    ) -> bool:
        change = jobs.update().where(which, jobs.c.state.in_(states)).values(values)
        with exclusive(self._engine, "jobs") as connection:
            return connection.execute(change).rowcount > 0
