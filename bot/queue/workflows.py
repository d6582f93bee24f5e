"""The two dbos workflows: one takes in a delivery, and one is a run of a job."""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from dbos import DBOS, StepOptions
from dbos import error as dbos_error
from pydantic_core import to_jsonable_python
from sqlalchemy.exc import OperationalError
from tenacity import AsyncRetrying, retry_if_exception_type, wait_fixed

from bot.config.scrub import Scrubber
from bot.github.api.errors import UnavailableError
from bot.queue.jobs import Job
from bot.queue.names import INTAKE, TRIAGE
from bot.queue.runs import MOST_DEATHS, JobRuns
from bot.store.conversations import TurnLostError
from bot.store.jobs import RunReplacedError
from bot.support.errors import MachineError, MachineFault, VerdictError
from bot.workspace import room
from bot.workspace.git import GitError

log = logging.getLogger(__name__)

_LONGEST_SLEEP = 10
_LONGEST_ERROR = 500
_DATABASE_POLL_SECONDS = 1

Json = dict[str, Any]
# Does the named work unless the job has done it before, and gives its result as JSON.
Step = Callable[[str, Callable[[], Awaitable[object]]], Awaitable[Any]]


class Workload(Protocol):
    """What the queue runs. Any part may run twice, and what a step returns is stored."""

    async def take(self, delivery: str, request: Json) -> None: ...

    async def index(self, delivery: str, request: Json) -> None: ...

    async def run(self, job: Job, step: Step) -> None: ...


class RateLimitedError(VerdictError):
    """Not a `GitHubError`, so that no reader takes it for something that it can do without."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"GitHub's rate limit is used up for {seconds:.0f} s.")
        self.seconds = seconds


async def sleep_briefly(seconds: float) -> None:
    """For a worker's GitHub client. A job gives up its slot in place of a longer wait."""
    if seconds > _LONGEST_SLEEP:
        raise RateLimitedError(seconds)
    await asyncio.sleep(seconds)


def _may_pass(error: BaseException) -> bool:
    """An outage, a failed clone or a full disk may pass. A refusal or a wrong key will not."""
    passing = RateLimitedError | UnavailableError | GitError | OperationalError | TurnLostError
    return isinstance(error, passing | MachineError)


def _worded(error: BaseException, scrubber: Scrubber) -> str:
    if isinstance(error, dbos_error.DBOSMaxStepRetriesExceeded):
        error = error.errors[-1]
    return scrubber.text(" ".join(str(error).split()))[:_LONGEST_ERROR]


def _intake_steps(work: Workload) -> dict[str, Callable[[str, Json], Coroutine[Any, Any, None]]]:
    return {"take": work.take, "index": work.index}


async def _take_again(work: Workload, job: Job, step: Step) -> None:
    if not job.ending:  # Nothing was said on an issue, so no failure is told there.
        for name, act in _intake_steps(work).items():
            await step(name, partial(act, job.request["delivery"], job.request["event"]))


def register_workflows(
    work: Workload,
    runs: JobRuns,
    scrubber: Scrubber,
    stopping: threading.Event,
    slots: int,
    data_dir: Path,
) -> None:
    # dbos keeps one limit for all workers, so it may hand this one more than it has room for.
    free_slot = asyncio.Semaphore(slots)

    @DBOS.workflow(name=INTAKE, max_recovery_attempts=MOST_DEATHS)
    async def intake(request: Json) -> None:
        for name, act in _intake_steps(work).items():
            options: StepOptions = {
                "name": name,
                "preemptible": True,
                "retries_allowed": True,
                "should_retry": _may_pass,
                "interval_seconds": 2,
                "max_attempts": 30,  # Most of a day. After that, the event is kept as a failed job.
            }
            try:
                await DBOS.run_step_async(options, act, str(DBOS.workflow_id), request)
            except Exception as error:
                raise VerdictError(_worded(error, scrubber)) from error

    @DBOS.workflow(name=TRIAGE)
    async def triage(_request: Json, done: Json) -> None:
        """The request is there so that a purge can tell whose workflow this is."""
        async with free_slot:
            await run_job(done)

    async def run_job(done: Json) -> None:
        if stopping.is_set():  # dbos cannot be told to take no more, so this waits for failover.
            await asyncio.Event().wait()
        if not (job := await asyncio.to_thread(runs.start, str(DBOS.workflow_id))):
            return
        log.info("%s: %s.", job, "resumed" if done else "started")
        try:
            await (partial(_take_again, work) if job.is_intake else work.run)(job, _resuming(done))
        except RunReplacedError as error:
            log.info("%s", error)
        except Exception as error:
            cause = _root_cause(error, data_dir)
            await _insisting(partial(_record_error, runs, job, cause, _worded(cause, scrubber)))
        else:
            await _insisting(partial(runs.finish, job))


def _root_cause(error: Exception, data_dir: Path) -> Exception:
    """The fault of the machine that is behind an error, or else the error."""
    if not (fault := room.fault_behind(error, data_dir)):
        return error
    fault.lasts |= fault.fault is MachineFault.DISK and room.is_little(data_dir)
    return fault


async def _insisting(record: Callable[[], None]) -> None:
    """The database may be on the very disk that is full. No other job could use the slot then."""
    retry, wait = retry_if_exception_type(OperationalError), wait_fixed(_DATABASE_POLL_SECONDS)
    await AsyncRetrying(retry=retry, wait=wait)(asyncio.to_thread, record)


def _resuming(done: Json) -> Step:
    async def step(name: str, act: Callable[[], Awaitable[object]]) -> Any:
        async def as_json() -> Any:
            return to_jsonable_python(await act())

        if name in done:
            return done[name]
        return await DBOS.run_step_async({"name": name, "preemptible": True}, as_json)

    return step


def _record_error(runs: JobRuns, job: Job, error: Exception, text: str) -> None:
    """A step's own retries would sleep in the slot, so a job that must wait ends its run."""
    if isinstance(error, RateLimitedError):
        runs.postpone(job, text, error.seconds)
    elif isinstance(error, MachineError):
        runs.wait_out_fault(job, error, text)
    elif _may_pass(error):
        runs.wait_out_outage(job, text)
    else:
        if not isinstance(error, VerdictError):
            log.error("%s met a fault in Verdict.", job, exc_info=error)
        runs.fail(job, text)
