"""The loop: brief the model, serve its tools, check what it hands in, and stop at any limit."""

import asyncio
import logging
import threading
from collections.abc import Callable, Coroutine
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from pydantic_ai import Agent, ModelRetry, Tool, ToolOutput, capture_run_messages, exceptions

from bot.config.settings import Settings
from bot.investigators.model.briefing import briefing, render
from bot.investigators.model.findings import Submission
from bot.investigators.model.notebook import Notebook
from bot.investigators.model.quoting import IssueText
from bot.investigators.model.rejections import RejectedError
from bot.investigators.model.resuming import SavedConversation
from bot.investigators.model.review import SubmissionReview
from bot.investigators.model.tools.browsing import BrowsingTools
from bot.investigators.model.tools.history import HistoryTools
from bot.investigators.model.tools.reading import ReadingTools
from bot.investigators.model.tools.results import ToolResult, bounded
from bot.investigators.model.tools.running import RunningTools
from bot.investigators.model.tools.thread import ThreadTools
from bot.investigators.model.tools.writing import WritingTools
from bot.investigators.model.transcript import transcript
from bot.investigators.protocol import Brief, Checkpoint, Investigation
from bot.llm.budget import PRICE_ADVICE, Budget
from bot.llm.failures import retrying, setting_to_correct, what_happened
from bot.llm.provider import connect
from bot.llm.window import ContextWindow
from bot.support.errors import CancelledError, VerdictError
from bot.workspace.languages.protocol import InstallError

_log = logging.getLogger(__name__)

_RETRIES = 4  # For findings that are sent back, and for malformed calls to one tool.


class ModelInvestigator:
    def __init__(self, settings: Settings, stop: threading.Event) -> None:
        """Raises `VerdictError` if the settings can't work."""
        self._settings = settings
        self._stop = stop
        self._model = connect(settings)

    def investigate(self, brief: Brief) -> Investigation:
        with ExitStack() as held:
            return self._investigate(brief, held)

    def _investigate(self, brief: Brief, held: ExitStack) -> Investigation:
        issue, resumed = IssueText(brief.issue, brief.hint), brief.resume_from
        saved = SavedConversation.load(resumed.state) if resumed else SavedConversation()
        notebook = saved.notebook
        budget = Budget(self._settings, resumed.cost if resumed else None)
        window = ContextWindow(self._settings, self._model)
        instructions = render("instructions.md.jinja", requests=self._settings.model_max_requests)
        agent = Agent(
            self._model,
            instructions=instructions,
            # In order, so that one answer can write a test and run it.
            tools=[
                Tool(bounded(tool, budget, brief.bench), sequential=True)
                for tool in _tools(brief, notebook, issue, held)
            ],
            output_type=_submit(SubmissionReview(brief, notebook, issue)),
            retries=_RETRIES,
            model_settings={"cache": True},
            capabilities=[budget, window, retrying()],
        )
        prompt = None if saved.messages else briefing(brief, issue, notebook)
        answers_before = budget.usage.requests
        with capture_run_messages() as messages:
            try:
                conversation = _converse(agent, prompt, saved, budget, brief.save)
                found = asyncio.run(self._watch(conversation, budget))
            except (CancelledError, VerdictError):
                raise  # No fault of the model's, so the conversation stays open to be resumed.
            except Exception as error:
                if budget.usage.requests == answers_before:
                    self._blame_settings(error)
                found = _so_far(brief, notebook, _why_it_ended(error, budget))
        return replace(
            found,
            tried=(*found.tried, window.cut) if window.cut else found.tried,
            cost=budget.cost(),
            logs={"model-transcript.log": transcript(instructions, messages)},
        )

    async def _watch(
        self, conversation: Coroutine[Any, Any, Investigation], budget: Budget
    ) -> Investigation:
        """Ends the conversation on a stop or at the time limit, even in the middle of a request."""
        run = asyncio.ensure_future(conversation)
        try:
            while not (await asyncio.wait([run], timeout=0.2))[0]:
                if self._stop.is_set():
                    raise CancelledError
                if budget.seconds_used() >= self._settings.model_max_seconds:
                    raise TimeoutError
            return run.result()
        finally:
            run.cancel()
            await asyncio.wait([run])

    def _blame_settings(self, error: Exception) -> None:
        if step := setting_to_correct(error):
            status = f" (HTTP {error.status_code})" if hasattr(error, "status_code") else ""
            refusal = f"The provider refused VERDICT_MODEL={self._settings.model}{status}."
            raise VerdictError(f"{refusal} {step}") from None


def _tools(
    brief: Brief, notebook: Notebook, issue: IssueText, held: ExitStack
) -> list[Callable[..., ToolResult]]:
    return [
        *ReadingTools(brief.bench.tree, notebook.files).tools,
        *ThreadTools(issue).tools,
        *HistoryTools(brief.bench.run).tools,
        *WritingTools(brief.bench, notebook, issue).tools,
        *RunningTools(brief, notebook, issue).tools,
        *BrowsingTools(brief.bench, notebook, issue, held).tools,
    ]


def _submit(review: SubmissionReview) -> ToolOutput[Investigation]:
    def submit(findings: Submission) -> Investigation:
        try:
            return review.accept(findings)
        except RejectedError as error:
            raise ModelRetry(str(error)) from None

    return ToolOutput(submit, name="submit")


async def _converse(
    agent: Agent[Any, Investigation],
    prompt: str | None,
    saved: SavedConversation,
    budget: Budget,
    save: Callable[[Checkpoint], None] | None,
) -> Investigation:
    steps = agent.iter(
        prompt, message_history=saved.messages, usage=budget.usage, usage_limits=budget.limits
    )
    async with agent, steps as run:
        async for step in run:
            if save and Agent.is_call_tools_node(step):
                state = SavedConversation(run.all_messages(), saved.notebook).dump()
                save(Checkpoint(state, budget.cost()))
    assert run.result
    return run.result.output


def _why_it_ended(error: Exception, budget: Budget) -> str:
    """The end of a sentence for the report. The provider's own words stay in the operator's log."""
    if isinstance(error, exceptions.UsageLimitExceeded | TimeoutError):
        limit = budget.scarcest()[0]
        advice = f" {PRICE_ADVICE}" if limit == "money" and budget.cost().price_assumed else ""
        return f"it reached its limit on {limit}.{advice}"
    if isinstance(error, InstallError):
        return "the project could not be installed."
    _log.warning("The model's investigation ended early: %s: %.300s", type(error).__name__, error)
    if isinstance(error, exceptions.OutputRetriesExceeded):
        return "its findings did not pass Verdict's checks."
    return f"{what_happened(error)}."


def _so_far(brief: Brief, notebook: Notebook, reason: str) -> Investigation:
    earlier = brief.earlier or Investigation()
    tests = [entry.description for entry in notebook.entries.values() if entry.run]
    ran = [f"Before it stopped, it ran {description}." for description in tests[-3:]]
    notes = (f"The model's investigation stopped early, because {reason}", *ran)
    return replace(earlier, tried=(*notes, *earlier.tried))
