"""The loop: brief the model, serve its tools, check what it hands in, and stop at any limit."""

import asyncio
import functools
import logging
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pydantic_ai import Agent, ModelRetry, Tool, ToolOutput, capture_run_messages, exceptions

from bot.config.settings import Settings
from bot.investigators.model.briefing import briefing, render
from bot.investigators.model.browsing import Browsing, ToolError
from bot.investigators.model.experiments import Experiments
from bot.investigators.model.findings import Submission
from bot.investigators.model.notebook import Notebook
from bot.investigators.model.quoting import IssueText
from bot.investigators.model.review import RejectedError, SubmissionReview
from bot.investigators.model.transcript import transcript
from bot.investigators.protocol import Brief, Investigation
from bot.llm.budget import Budget
from bot.llm.provider import connect
from bot.support.errors import CancelledError, VerdictError

_log = logging.getLogger(__name__)

_RESULT_CHARACTERS = 14_000
_ANSWER_TOKENS = 12_000
_RETRIES = 4  # For findings that are sent back, and for malformed calls to one tool.
_WRAP_UP_AT = 0.85  # Of any limit.


class ModelInvestigator:
    def __init__(self, settings: Settings, stop: threading.Event) -> None:
        """Raises `VerdictError` if the settings can't work."""
        self._settings = settings
        self._stop = stop
        self._model = connect(settings)

    def investigate(self, brief: Brief) -> Investigation:
        issue = IssueText(brief.issue, brief.hint)
        notebook, budget = Notebook(), Budget(self._settings)
        browsing, experiments = Browsing(brief.bench), Experiments(brief, notebook, issue)
        review = SubmissionReview(brief, notebook, issue)

        def submit(findings: Submission) -> Investigation:
            try:
                return review.accept(findings)
            except RejectedError as error:
                raise ModelRetry(str(error)) from None

        tools: list[Callable[..., str]] = [
            *(browsing.search, browsing.read, browsing.outline, browsing.history),
            *(experiments.write_test, experiments.run_test),
            *(experiments.run_command, experiments.try_fix),
        ]
        instructions = render("instructions.md.jinja", requests=self._settings.model_max_requests)
        agent = Agent(
            self._model,
            instructions=instructions,
            # In order, so that one answer can write a test and run it.
            tools=[Tool(_bounded(tool, budget), sequential=True) for tool in tools],
            output_type=ToolOutput(submit, name="submit"),
            retries=_RETRIES,
            model_settings={"max_tokens": _ANSWER_TOKENS, "cache": True},
        )
        prompt = briefing(brief, issue, notebook, experiments)
        with capture_run_messages() as messages:
            try:
                found = asyncio.run(self._converse(agent, prompt, budget))
            except CancelledError:
                raise
            except Exception as error:
                found = _so_far(brief, notebook, self._why_it_ended(error, budget))
        logs = {"model-transcript.log": transcript(instructions, messages)}
        return replace(found, cost=budget.cost(), logs=logs)

    async def _converse(
        self, agent: Agent[Any, Investigation], prompt: str, budget: Budget
    ) -> Investigation:
        async with agent:
            run = asyncio.ensure_future(
                agent.run(prompt, usage=budget.usage, usage_limits=budget.limits)
            )
            try:
                while not (await asyncio.wait([run], timeout=0.2))[0]:
                    if self._stop.is_set():
                        raise CancelledError
                    if budget.seconds_used() >= self._settings.model_max_seconds:
                        raise TimeoutError
                return run.result().output
            finally:
                run.cancel()
                await asyncio.wait([run])

    def _why_it_ended(self, error: Exception, budget: Budget) -> str:
        """A clause for the report. The provider's own words stay in the operator's log."""
        status = getattr(error, "status_code", None)
        if status in (401, 404) and not budget.usage.requests:
            step = "Check the key" if status == 401 else "Check it and VERDICT_MODEL_BASE_URL"
            refusal = f"The provider refused VERDICT_MODEL={self._settings.model} (HTTP {status})."
            raise VerdictError(f"{refusal} {step}.") from None
        if isinstance(error, exceptions.UsageLimitExceeded | TimeoutError):
            return f"it reached its limit on {budget.scarcest()[0]}"
        _log.warning(
            "The model's investigation ended early: %s: %.300s", type(error).__name__, error
        )
        match error:
            case exceptions.ModelRateLimitError() | exceptions.ModelQuotaExceededError():
                return "the provider rate-limited it"
            case exceptions.OutputRetriesExceeded():
                return "its findings did not pass Verdict's checks"
            case exceptions.ModelHTTPError():
                return f"the provider answered HTTP {status}"
            case exceptions.ModelConnectionError():
                return "the provider could not be reached"
        return "its answers could not be used"


def _bounded(tool: Callable[..., str], budget: Budget) -> Callable[..., str]:
    @functools.wraps(tool)
    def call(*arguments: Any, **keywords: Any) -> str:
        try:
            result = tool(*arguments, **keywords)
        except ToolError as error:
            result = f"Error: {error}"
        if (excess := len(result) - _RESULT_CHARACTERS) > 0:
            half = _RESULT_CHARACTERS // 2
            result = f"{result[:half]}\n[{excess} characters left out]\n{result[-half:]}"
        limit, used = budget.scarcest()
        if used >= _WRAP_UP_AT:
            result += f"\n\n[The limit on {limit} is near. Call `submit` now with what you have.]"
        return result

    return call


def _so_far(brief: Brief, notebook: Notebook, reason: str) -> Investigation:
    earlier = brief.earlier or Investigation()
    tests = [entry.description for entry in notebook.entries.values() if entry.run]
    ran = [f"Before it stopped, it ran {description}." for description in tests[-3:]]
    notes = (f"The model's investigation stopped early, because {reason}.", *ran)
    return replace(earlier, tried=(*notes, *earlier.tried))
