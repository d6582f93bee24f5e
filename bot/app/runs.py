"""Runs the jobs that a worker has claimed.

Each start of a job is a dbos workflow of its own, a run, which begins with a copy of the steps
that the last one finished. So a worker that was taken for dead can spoil no other's record.
"""

import logging

from dbos import DBOS, EnqueueOptions, SetWorkflowID
from sqlalchemy.exc import DBAPIError

from bot.config.scrub import Scrubber
from bot.queue.names import GIVE_UP, INTAKE, TRIAGE, VERSION
from bot.queue.queue import Job
from bot.queue.schedule import Schedule
from bot.support import metrics

log = logging.getLogger(__name__)

POLL_SECONDS = 0.25
UNFINISHED = ["ENQUEUED", "PENDING"]
_OWN_QUEUE = "jobs of "  # Followed by the name of the one worker that listens to it.
# An event keeps its slot while it waits out a rate limit, so no installation may have them all.
_EVENTS_AT_ONCE = 64
_EVENTS_AT_ONCE_OF_AN_INSTALLATION = 8
_LONGEST_ERROR = 500


def queues_of(worker: str) -> list[str]:
    return [INTAKE, _OWN_QUEUE + worker]


class Runner:
    """It acts on what the database says, so any of its methods may fail and be called again."""

    def __init__(self, schedule: Schedule, slots: int, scrubber: Scrubber) -> None:
        self._schedule = schedule
        self._slots = slots
        self._scrubber = scrubber
        self._queue = _OWN_QUEUE + schedule.worker
        self._runs: set[str] = set()

    def register_queues(self) -> None:
        DBOS.register_queue(
            INTAKE,
            worker_concurrency=_EVENTS_AT_ONCE,
            partition_worker_concurrency=_EVENTS_AT_ONCE_OF_AN_INSTALLATION,
            polling_interval_sec=POLL_SECONDS,
        )
        self.restore_own_queue()

    def restore_own_queue(self) -> None:
        """A worker that was taken for dead has lost it."""
        if self._queue not in {queue.name for queue in DBOS.list_queues()}:
            DBOS.register_queue(self._queue, polling_interval_sec=POLL_SECONDS)

    def advance(self, *, take_more: bool = True) -> int:
        """Settle the jobs that have ended, fill the free slots, and return how many are running."""
        mine = self._schedule.mine()
        if lost := self._runs - {job.run for job in mine}:
            DBOS.cancel_workflows(list(lost))
            self._runs -= lost
        running = sum(self._follow(job) for job in mine)
        while take_more and running < self._slots and (job := self._schedule.claim()):
            running += self._follow(job)
        return running

    def _follow(self, job: Job) -> bool:
        """Tell whether the job is still running."""
        assert job.run
        self._runs.add(job.run)
        status = DBOS.get_workflow_status(job.run)
        if status is None:
            try:
                self._start(job, job.run)
            except DBAPIError:
                raise
            except Exception as error:  # Left as it is, it would hold up every other job.
                self._fail(job, error)
            return True
        if status.status in UNFINISHED:
            return True
        if status.status == "SUCCESS":
            self._schedule.finish(job)
            log.info("%s: %s.", job, job.ending or "done")
        elif status.status == "ERROR":
            self._fail(job, status.error)
        else:
            self._schedule.interrupt(job)
        self._runs.remove(job.run)
        return False

    def _fail(self, job: Job, error: Exception | None) -> None:
        text = self._scrubber.text(" ".join(str(error).split()))[:_LONGEST_ERROR]
        self._schedule.fail(job, text)
        log.error("%s failed: %s To try again: verdict jobs retry %d", job, text, job.id)

    def _start(self, job: Job, run: str) -> None:
        last = DBOS.get_workflow_status(job.resume_from) if job.resume_from else None
        if last and last.app_version == VERSION:
            _fork(last.workflow_id, run, _first_unfinished_step(last.workflow_id), self._queue)
        else:
            options: EnqueueOptions = {
                "queue_name": self._queue,
                "workflow_name": GIVE_UP if job.ending else TRIAGE,
                "workflow_id": run,
                "app_version": VERSION,
            }
            ending = [job.ending.value] if job.ending else []
            DBOS.enqueue_workflow_with_options(options, job.request, *ending)
            if ending == ["failed"]:
                metrics.job_failed()
        self._schedule.started(job)
        log.info("%s: %s as %s.", job, "resumed" if last else "started", run)

    def clear_up_after_others(self) -> None:
        """Give the deliveries of dead workers and of other releases to the living."""
        # In this order, or the work of a worker that has only just joined would look abandoned.
        pending = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        queues = [queue.name for queue in DBOS.list_queues() if queue.name.startswith(_OWN_QUEUE)]
        living = self._schedule.living()

        for queue in queues:
            if queue.removeprefix(_OWN_QUEUE) not in living:
                DBOS.cancel_workflows(_ids(queue_name=queue))
                DBOS.delete_queue(queue)
        deliveries = [each for each in pending if each.queue_name == INTAKE]
        if dead := {each.executor_id or "" for each in deliveries} - living.keys():
            DBOS.recover_workflows(list(dead))
        versions = {each["version_name"] for each in DBOS.list_application_versions()}
        if unserved := list(versions - {VERSION, *living.values()}):
            for old in _ids(queue_name=INTAKE, app_version=unserved):
                if not DBOS.get_workflow_status(new := f"{old}~{VERSION}"):
                    _fork(old, new, 0, INTAKE)
                DBOS.cancel_workflow(old)


def _ids(*, queue_name: str, app_version: list[str] | None = None) -> list[str]:
    found = DBOS.list_workflows(
        status=UNFINISHED,
        queue_name=queue_name,
        app_version=app_version,
        load_input=False,
        load_output=False,
    )
    return [each.workflow_id for each in found]


def _first_unfinished_step(run: str) -> int:
    steps = DBOS.list_workflow_steps(run)
    after_all = max((step["function_id"] for step in steps), default=0) + 1
    return min((step["function_id"] for step in steps if step["error"]), default=after_all)


def _fork(old: str, new: str, step: int, queue: str) -> None:
    with SetWorkflowID(new):
        DBOS.fork_workflow(old, step, application_version=VERSION, queue_name=queue)
