"""Who runs which job: one worker's dealings with the tables of jobs and workers."""

from collections.abc import Collection
from functools import cache
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Engine,
    Select,
    bindparam,
    case,
    exists,
    func,
    select,
)

from bot.queue.names import VERSION
from bot.queue.queue import Job, Priority, is_alive
from bot.store.database import exclusive
from bot.store.jobs import State, jobs, workers
from bot.store.schema import Now, insert, storable

MOST_DEATHS = 10  # A job that takes its worker down with it must not do so for ever.
_SUSPECT_DEATHS = 3  # A worker runs one such job at most, or it would take another down with it.
_PATIENCE_SECONDS = 15 * 60  # After this, other repositories' commands no longer pass a job.

_QUEUED = jobs.c.state == State.QUEUED
_RUNNING = jobs.c.state == State.RUNNING


class Schedule:
    def __init__(self, engine: Engine, worker: str) -> None:
        self._engine = engine
        self.worker = worker

    def beat(self) -> bool:
        """Renew the lease. Return False if there was none, or it had run out."""
        with self._engine.begin() as connection:
            renew = workers.update().filter_by(name=self.worker).where(is_alive())
            if connection.execute(renew.values(seen_at=Now())).rowcount:
                return True
            new = insert(connection, workers).values(
                name=self.worker, version=VERSION, seen_at=Now()
            )
            connection.execute(
                new.on_conflict_do_update(index_elements=["name"], set_={"seen_at": Now()})
            )
            return False

    def living(self) -> dict[str, str]:
        """The version of each live worker, by its name."""
        with self._engine.connect() as connection:
            rows = connection.execute(select(workers.c.name, workers.c.version).where(is_alive()))
            return dict(rows.all())

    def mine(self) -> list[Job]:
        with self._engine.connect() as connection:
            rows = connection.execute(select(jobs).filter_by(worker=self.worker).where(_RUNNING))
            return [Job.from_row(row) for row in rows]

    def claim(self) -> Job | None:
        """Take the job whose turn it is."""
        with self._engine.connect() as connection:  # An idle worker takes no lock.
            if not connection.scalar(select(exists().where(_QUEUED))):
                return None
        with exclusive(self._engine, "jobs") as connection:
            row = connection.execute(_next_job(), {"worker": self.worker}).first()
            if row is None:
                return None
            start = jobs.update().filter_by(id=row.id).where(_QUEUED)
            start = start.values(
                state=State.RUNNING,
                worker=self.worker,
                run=f"{row.key}/{row.starts + 1}",
                starts=row.starts + 1,
                started_at=Now(),
            )
            started = connection.execute(start.returning(jobs)).first()
            return Job.from_row(started) if started else None

    def started(self, job: Job) -> None:
        self._change(job, resume_from=job.run)

    def finish(self, job: Job) -> None:
        self._change(job, state=job.ending or State.DONE, ending=None, finished_at=Now())

    def fail(self, job: Job, error: str) -> None:
        """The job runs once more, only to say on its issue that it has failed."""
        with exclusive(self._engine, "jobs") as connection:
            _fail(connection, job, error)

    def interrupt(self, job: Job) -> None:
        with exclusive(self._engine, "jobs") as connection:
            _interrupt(connection, job)

    def take_over(self, known_dead: Collection[str] = ()) -> list[Job]:
        """Queue the jobs of dead workers again, and return them."""
        with exclusive(self._engine, "jobs") as connection:
            connection.execute(workers.delete().where(~is_alive() | workers.c.name.in_(known_dead)))
            orphans = select(jobs).where(_RUNNING, jobs.c.worker.not_in(select(workers.c.name)))
            found = [Job.from_row(row) for row in connection.execute(orphans)]
            for job in found:
                _interrupt(connection, job)
            return found

    def leave(self) -> None:
        """Hand this worker's jobs back. They keep their place, and nothing counts against them."""
        with exclusive(self._engine, "jobs") as connection:
            mine = jobs.update().filter_by(worker=self.worker).where(_RUNNING)
            connection.execute(mine.values(state=State.QUEUED))
            connection.execute(workers.delete().filter_by(name=self.worker))

    def _change(self, job: Job, **values: Any) -> None:
        with exclusive(self._engine, "jobs") as connection:
            _change(connection, job, **values)


@cache
def _next_job() -> Select[Any]:
    """Repositories take turns, those with a command first. In each, commands go first too.

    It looks at one job of each repository, however long the queue is.
    """
    first = select(func.min(jobs.c.repository_id).label("id")).where(_QUEUED)
    waiting = first.cte("waiting", recursive=True)
    following = first.where(jobs.c.repository_id > waiting.c.id).correlate(waiting)
    waiting = waiting.union_all(
        select(following.scalar_subquery()).where(waiting.c.id.is_not(None))
    )
    its_next = (
        select(jobs.c.id)
        .where(jobs.c.repository_id == waiting.c.id, _may_start())
        .order_by(jobs.c.priority, jobs.c.id)
        .limit(1)
        .correlate(waiting)
    )
    head = jobs.alias("head")
    overdue = head.c.queued_at < Now() - _PATIENCE_SECONDS
    its = jobs.c.repository_id == head.c.repository_id
    running = select(func.count()).where(its, _RUNNING).correlate(head)
    last_turn = select(func.max(jobs.c.started_at)).where(its).correlate(head)
    return (
        select(head)
        .where(head.c.id.in_(select(its_next.scalar_subquery()).select_from(waiting)))
        .order_by(
            case((overdue, int(Priority.COMMAND)), else_=head.c.priority),
            running.scalar_subquery(),
            func.coalesce(last_turn.scalar_subquery(), 0),
            head.c.id,
        )
        .limit(1)
    )


def _may_start() -> ColumnElement[bool]:
    other = jobs.alias("other")
    running = exists().where(other.c.state == State.RUNNING)
    same_issue = running.where(
        other.c.repository_id == jobs.c.repository_id, other.c.number == jobs.c.number
    )
    suspect = running.where(
        other.c.worker == bindparam("worker"), other.c.deaths >= _SUSPECT_DEATHS
    )
    return _QUEUED & ~same_issue & ((jobs.c.deaths < _SUSPECT_DEATHS) | ~suspect)


def _change(connection: Connection, job: Job, **values: Any) -> None:
    """Nothing happens if the job has since been cancelled or given to another."""
    connection.execute(jobs.update().filter_by(run=job.run).where(_RUNNING).values(values))


def _fail(connection: Connection, job: Job, error: str) -> None:
    if job.ending:  # Even saying so has failed.
        error = f"{job.error or 'Cancelled.'} The issue could not be told: {error}"
        values = {"state": job.ending, "ending": None, "finished_at": Now()}
    else:
        values = {"state": State.QUEUED, "ending": State.FAILED, "resume_from": None}
    _change(connection, job, error=storable(error), **values)


def _interrupt(connection: Connection, job: Job) -> None:
    deaths = job.deaths + 1
    _change(connection, job, deaths=deaths)
    if deaths >= MOST_DEATHS * (2 if job.ending else 1):
        _fail(connection, job, f"Its worker died {deaths} times.")
    else:
        _change(connection, job, state=State.QUEUED)
