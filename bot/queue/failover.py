"""Tells live workers from dead ones, which dbos does not, and gives their work to the living."""

import fcntl
import logging
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dbos import DBOS, SetWorkflowID, WorkflowStatus
from sqlalchemy import Engine, select
from sqlalchemy.exc import DBAPIError

from bot.queue.jobs import JobQueue, is_alive
from bot.queue.names import INTAKE, LIVE, VERSION
from bot.queue.runs import JobRuns
from bot.store.database import exclusive
from bot.store.job_state import UNFINISHED, JobState
from bot.store.jobs import workers
from bot.store.schema import Now, upsert
from bot.support.files import make_data_dir

log = logging.getLogger(__name__)

BEAT_SECONDS = 5


class Lease:
    """A row in the database that is renewed, and a locked file for workers on the same disk.

    The kernel unlocks the file of a killed worker, so its successor need not wait for the lease.
    """

    def __init__(self, engine: Engine, worker: str, folder: Path) -> None:
        self._engine = engine
        self._worker = worker
        self._folder = folder
        self._judge_from = 0.0

    @contextmanager
    def held(self) -> Iterator[None]:
        make_data_dir(self._folder)
        path = self._folder / self._worker
        with path.open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            self._beat()
            try:
                yield
            finally:
                with suppress(DBAPIError):  # Then its jobs are taken over like a dead worker's.
                    JobRuns(self._engine, self._worker).hand_back()
                    self._remove_dead([self._worker])
                    path.unlink(missing_ok=True)

    def renew(self) -> None:
        if self._worker not in self._living():
            log.warning("The lease had run out. Other workers may have taken this one's jobs.")
            # If the database was away, the others need a moment to renew theirs too.
            self._judge_from = time.monotonic() + 2 * BEAT_SECONDS
        self._beat()

    def take_over(self) -> None:
        if self._worker not in self._living() or time.monotonic() < self._judge_from:
            return
        queue, runs = JobQueue(self._engine), JobRuns(self._engine, self._worker)
        # Work is read before workers, or that of one that has only just joined would look lost.
        # Jobs are read on both sides of their workflows for the same reason.
        before = queue.find(states=UNFINISHED)
        workflows = DBOS.list_workflows(status=LIVE, load_input=False, load_output=False)
        wanted = {job.run for job in queue.find(states=UNFINISHED)}
        killed = [path for path in self._folder.iterdir() if _is_unlocked(path)]
        self._remove_dead([path.name for path in killed])
        for path in killed:
            path.unlink(missing_ok=True)
        living = self._living()

        usable = {it.workflow_id for it in workflows if it.app_version in living.values()}
        for job in before:
            is_orphan = job.state is JobState.RUNNING and job.worker not in living
            if is_orphan or (job.run and job.run not in usable):
                runs.interrupt(job)
                wanted.discard(job.run)
        for workflow in workflows:
            run = workflow.workflow_id
            if workflow.name == INTAKE:
                if run not in usable:
                    _restart_in_this_version(workflow)
            # One whose job is done is about to end by itself.
            elif not (run in wanted or (run in usable and _is_done(queue, run))):
                DBOS.cancel_workflow(run)
        executors = {it.executor_id or "" for it in workflows if it.status == "PENDING"}
        DBOS.recover_workflows(list(executors - living.keys()))

    def _beat(self) -> None:
        with self._engine.begin() as connection:
            row = {"version": VERSION, "seen_at": Now()}
            upsert(connection, workers, {"name": self._worker}, row)

    def _living(self) -> dict[str, str]:
        """The version of each live worker, by its name."""
        with self._engine.connect() as connection:
            rows = connection.execute(select(workers.c.name, workers.c.version).where(is_alive()))
            return dict(rows.all())

    def _remove_dead(self, known: Collection[str]) -> None:
        with exclusive(self._engine, "jobs") as connection:
            connection.execute(workers.delete().where(~is_alive() | workers.c.name.in_(known)))


def _is_done(queue: JobQueue, run: str) -> bool:
    return bool(queue.find(states=[JobState.DONE], run=run))


def _is_unlocked(path: Path) -> bool:
    with suppress(OSError), path.open() as file:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        return True
    return False


def _restart_in_this_version(old: WorkflowStatus) -> None:
    """dbos leaves a workflow to the version that it was queued for, even if none is running."""
    if not DBOS.get_workflow_status(new := f"{old.workflow_id}~{VERSION}"):
        with SetWorkflowID(new):
            DBOS.fork_workflow(
                old.workflow_id,
                0,
                application_version=VERSION,
                queue_name=INTAKE,
                queue_partition_key=old.queue_partition_key,
            )
    DBOS.cancel_workflow(old.workflow_id)
