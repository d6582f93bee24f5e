"""The tables of jobs and workers, and the fence that keeps a replaced run from writing."""

from enum import StrEnum

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    Connection,
    Double,
    Index,
    Integer,
    Table,
    Text,
    select,
)

from bot.store.schema import Serial, metadata


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


class NotMineError(Exception):
    """The job was cancelled, or given to another worker. This run must write nothing more."""


jobs = Table(
    "jobs",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("key", Text, nullable=False, unique=True),  # What asked for it: a delivery's id.
    Column("installation_id", BigInteger, nullable=False),
    Column("repository_id", BigInteger, nullable=False),
    Column("repository", Text, nullable=False),
    Column("number", BigInteger, nullable=False),
    Column("request", JSON, nullable=False),
    Column("priority", Integer, nullable=False),
    Column("state", Text, nullable=False),
    Column("ending", Text),  # The state that it will end in, once the issue has been told.
    Column("error", Text),
    Column("worker", Text),
    Column("run", Text, unique=True),  # The workflow of its latest start.
    Column("resume_from", Text),  # The workflow whose finished steps the next start keeps.
    Column("starts", Integer, nullable=False, default=0),
    Column("deaths", Integer, nullable=False, default=0),  # Of a worker that was running it.
    Column("queued_at", Double, nullable=False),
    Column("started_at", Double),
    Column("finished_at", Double, index=True),
    Index(None, "state", "repository_id", "priority", "id"),
    Index(None, "repository_id", "number"),
    Index(None, "repository_id", "started_at"),
    sqlite_autoincrement=True,  # An id is never used again.
    info={"expires": "finished_at"},
)

workers = Table(
    "workers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("version", Text, nullable=False),  # Of its workflows.
    Column("seen_at", Double, nullable=False),
)


def hold(connection: Connection, run: str) -> str:
    """Return the run's worker. In a writing transaction, the job stays its own until the commit."""
    mine = select(jobs.c.worker).where(jobs.c.run == run, jobs.c.state == State.RUNNING)
    worker: str | None = connection.scalar(mine.with_for_update())
    if worker is None:
        raise NotMineError(f"Run {run} was cancelled or taken over.")
    return worker
