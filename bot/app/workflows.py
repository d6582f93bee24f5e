"""The order of a job's steps. dbos records each result, and a restart resumes after the last."""

from collections.abc import Awaitable, Callable
from typing import Concatenate, ParamSpec, TypeVar

from dbos import DBOS
from dbos import error as dbos_error
from sqlalchemy.exc import OperationalError

from bot.app.steps import Json, Steps
from bot.app.visit import TurnLostError
from bot.github.errors import UnavailableError
from bot.queue.names import GIVE_UP, INTAKE, TRIAGE
from bot.workspace.git import GitError

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_MOST_RECOVERIES = 10  # A job that takes its worker down with it must not do so for ever.


def _may_pass(error: BaseException) -> bool:
    """An outage or a failed clone may pass. A refusal, a wrong key or a fault will not."""
    return isinstance(error, UnavailableError | GitError | OperationalError | TurnLostError)


def _step(
    name: str,
    act: Callable[Concatenate[str, _Arguments], Awaitable[_Result]],
    *,
    attempts: int = 10,  # The pauses between ten add up to 17 minutes.
) -> Callable[_Arguments, Awaitable[_Result]]:
    """The name is stored with each result, so it is given here and not left to dbos."""

    @DBOS.step(
        name=name,
        retries_allowed=True,
        should_retry=_may_pass,
        interval_seconds=2,
        max_attempts=attempts,
        preemptible=True,
    )
    async def step(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        assert DBOS.workflow_id
        return await act(DBOS.workflow_id, *arguments, **keywords)

    async def naming_the_cause(
        *arguments: _Arguments.args, **keywords: _Arguments.kwargs
    ) -> _Result:
        try:
            return await step(*arguments, **keywords)
        except dbos_error.DBOSMaxStepRetriesExceeded as error:
            raise (error.errors or [error])[-1] from None

    return naming_the_cause


def register_workflows(steps: Steps) -> None:
    take = _step("take", steps.take, attempts=30)  # Most of a day: nothing else holds this event.
    index = _step("index", steps.index)
    read, classify = _step("read", steps.read), _step("classify", steps.classify)
    investigate = _step("investigate", steps.investigate, attempts=7)  # Two minutes of pauses.
    propose, publish = _step("propose", steps.propose), _step("publish", steps.publish)
    tell = _step("tell", steps.give_up)

    @DBOS.workflow(name=INTAKE, max_recovery_attempts=_MOST_RECOVERIES)
    async def intake(request: Json) -> None:
        await take(request)
        await index(request)

    @DBOS.workflow(name=TRIAGE, max_recovery_attempts=_MOST_RECOVERIES)
    async def triage(request: Json) -> None:
        if plan := await read(request):
            findings = await investigate(request, plan, await classify(request, plan))
            await publish(request, plan, await propose(request, plan, findings))

    @DBOS.workflow(name=GIVE_UP, max_recovery_attempts=_MOST_RECOVERIES)
    async def give_up(request: Json, ending: str) -> None:
        await tell(request, ending)
