"""The tables of jobs and workers, and the fence that keeps a replaced run from writing."""

import sqlalchemy as sa

from bot.store.job_state import JobState
from bot.store.schema import Serial, metadata


class RunReplacedError(Exception):
    """The job was cancelled, or given to another worker. This run must write nothing more."""


jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("key", sa.Text, nullable=False, unique=True),  # What asked for it: a delivery's id.
    sa.Column("installation_id", sa.BigInteger, nullable=False),
    sa.Column("repository_id", sa.BigInteger, nullable=False),
    sa.Column("repository", sa.Text, nullable=False),
    sa.Column("number", sa.BigInteger, nullable=False),
    sa.Column("request", sa.JSON, nullable=False),
    sa.Column("priority", sa.Integer, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("ending", sa.Text),  # The state that it will end in, once the issue has been told.
    sa.Column("error", sa.Text),
    sa.Column("worker", sa.Text),
    sa.Column("run", sa.Text, unique=True),  # Its workflow. None while it needs a new one.
    sa.Column("resume_from", sa.Text),  # The workflow before, whose finished steps are kept.
    sa.Column("starts", sa.Integer, nullable=False, default=0),
    sa.Column("deaths", sa.Integer, nullable=False, default=0),  # Of a worker that was running it.
    sa.Column("outages", sa.Integer, nullable=False, server_default="0"),  # That it waited out.
    sa.Column("fault", sa.Text),  # The fault of the machine that ended its last run.
    sa.Column("queued_at", sa.Double, nullable=False),
    sa.Column("due_at", sa.Double),  # It starts no sooner.
    sa.Column("started_at", sa.Double),
    sa.Column("finished_at", sa.Double, index=True),
    sa.Index(None, "state", "run"),
    sa.Index(None, "repository_id", "number"),
    sqlite_autoincrement=True,  # An id is never used again.
    info={"expires": "finished_at"},
)

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("version", sa.Text, nullable=False),  # Of its workflows.
    sa.Column("seen_at", sa.Double, nullable=False),
)


def hold(connection: sa.Connection, run: str) -> str:
    """Return the run's worker. In a writing transaction, the job stays its own until the commit."""
    mine = sa.select(jobs.c.worker).filter_by(run=run, state=JobState.RUNNING)
    worker: str | None = connection.scalar(mine.with_for_update())
    if worker is None:
        raise RunReplacedError(f"Run {run} was cancelled or taken over.")
    return worker
