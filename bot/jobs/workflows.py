"""The order of a job's steps. dbos records each result, and a restart resumes after the last."""

import logging
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from dbos import DBOS, SetEnqueueOptions

from bot.github.errors import UnavailableError
from bot.jobs.database import INTAKE, TRIAGE
from bot.jobs.steps import Json, Steps
from bot.workspace.git import GitError
from handlers.requests import TriageRequest

log = logging.getLogger(__name__)

_MOST_RECOVERIES = 10  # A job that takes its worker down with it must not do so for ever.


def _may_pass(error: BaseException) -> bool:
    """An outage or a failed clone may pass. A refusal, a wrong key or a fault will not."""
    return isinstance(error, UnavailableError | GitError)


# The names are stored with each result, so they are given below and not left to dbos.
_step = partial(DBOS.step, retries_allowed=True, should_retry=_may_pass, interval_seconds=2)
_github_step = partial(_step, max_attempts=10)  # The pauses between ten add up to 17 minutes.


def register_workflows(steps: Steps) -> None:
    triage = _register_triage(steps)

    @_github_step(name="admit")
    async def admit(request: TriageRequest) -> bool:
        return await steps.admit(request)

    @DBOS.workflow(name=INTAKE, max_recovery_attempts=_MOST_RECOVERIES)
    async def intake(stored_request: Json) -> None:
        """Apart from `triage`, so that a command is acknowledged while its issue is busy."""
        request = TriageRequest.model_validate(stored_request)
        if await admit(request):
            with SetEnqueueOptions(queue_partition_key=f"{request.repository_id}#{request.number}"):
                await DBOS.enqueue_workflow_async(TRIAGE, triage, stored_request)


def _register_triage(steps: Steps) -> Callable[[Json], Coroutine[Any, Any, None]]:
    @_github_step(name="read")
    async def read(request: TriageRequest) -> Json | None:
        return await steps.read(request)

    @_step(name="investigate", max_attempts=3, preemptible=True)
    async def investigate(request: TriageRequest, reading: Json) -> Json:
        return await steps.investigate(request, reading)

    @_github_step(name="propose")
    async def propose(request: TriageRequest, reading: Json, proposal: Json) -> Json:
        return await steps.propose(request, reading, proposal)

    @_github_step(name="publish")
    async def publish(request: TriageRequest, report: Json) -> None:
        await steps.publish(request, report)

    @_github_step(name="publish_failure")
    async def publish_failure(request: TriageRequest) -> None:
        await steps.publish_failure(request)

    @DBOS.workflow(name=TRIAGE, max_recovery_attempts=_MOST_RECOVERIES)
    async def triage(stored_request: Json) -> None:
        request = TriageRequest.model_validate(stored_request)
        try:
            if reading := await read(request):
                proposal = await investigate(request, reading)
                await publish(request, await propose(request, reading, proposal))
        except Exception:
            log.error("%s: the job failed.", request)
            if request.command:
                await publish_failure(request)
            raise

    return triage
