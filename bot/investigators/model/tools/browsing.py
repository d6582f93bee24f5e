"""The tool that opens the started application in a browser."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from bot.investigators.model.notebook import Notebook, NotebookEntry
from bot.investigators.model.quoting import IssueText
from bot.investigators.model.tools.results import (
    ToolError,
    ToolResult,
    with_picture,
    without_middle,
)
from bot.investigators.model.tools.running import refuse_if_quoted
from bot.workspace.application.programs import StartError
from bot.workspace.application.suite import origin_of
from bot.workspace.application.visiting import PageStep, PageView, PageVisit, visit
from bot.workspace.bench import Bench

_MAX_STEPS = 20
_TREE_CHARACTERS = 9_000
_RESULT_CHARACTERS = 3_000
_LOG_CHARACTERS = 1_500
_MAX_EVENTS = 12


class BrowsingTools:
    def __init__(self, bench: Bench, notebook: Notebook, issue: IssueText, held: ExitStack) -> None:
        """The browser stays open until `held` ends."""
        self._bench = bench
        self._notebook = notebook
        self._issue = issue
        self._open = held.enter_context(ExitStack())
        self._visit: PageVisit | None = None
        self.tools = (self.browse,) if bench.app.likeliest else ()

    def browse(self, steps: list[PageStep], screenshot: bool = False) -> ToolResult:
        """Take steps in the started application, in Chromium, and see the page after the last.

        The result has the accessibility tree, the console, failed requests and the server's output.
        The page and the data last from call to call. No test sees them: each run starts afresh.

        Args:
            steps: Begin with `open`. They stop at the first that fails.
            screenshot: Also show a picture of the page.
        """
        if len(steps) > _MAX_STEPS:
            raise ToolError(f"Give at most {_MAX_STEPS} steps at once.")
        for step in (step for step in steps if step.action == "shell"):
            refuse_if_quoted(self._issue, step.value)
        opening = []
        try:
            if not self._visit:
                rig = self._bench.app_rig()
                self._visit = self._open.enter_context(visit(rig, self._bench.app.sign_in))
                started = " and ".join(f"`{each.start}`" for each in rig.programs)
                opening = [f"Started afresh with {started}, at {origin_of(rig.programs)}."]
            view = self._visit.take(steps, screenshot=screenshot)
        except StartError as error:
            self._visit = None
            self._open.close()
            log = error.output[-_RESULT_CHARACTERS:]
            raise ToolError(f"{error.problem} Test the code behind it instead.\n{log}") from None
        number = self._notebook.record(NotebookEntry("a visit to the application in Chromium"))
        text = "\n".join([f"Run {number}: now at {view.url}", *opening, *_describe(steps, view)])
        return with_picture(text, view.screenshot)


def _describe(steps: Sequence[PageStep], view: PageView) -> Iterator[str]:
    for number, (step, result) in enumerate(zip(steps, view.results, strict=False), start=1):
        if result.text:
            said = without_middle(result.text, _RESULT_CHARACTERS, lambda _: "Read less")
            yield f"Step {number}, {step.action}{', FAILED' if result.failed else ''}: {said}"
    advice = "Give `read` a `target` to see one part"
    yield f"The page:\n{without_middle(view.tree, _TREE_CHARACTERS, lambda _: advice)}"
    if events := [*dict.fromkeys(event[:400] for event in view.events)]:
        left_out = [f"[{more} more]"] if (more := len(events[_MAX_EVENTS:])) else []
        yield "\n".join(["Console and failed requests:", *events[:_MAX_EVENTS], *left_out])
    if view.log.strip():
        yield f"The end of the server's output:\n{view.log[-_LOG_CHARACTERS:]}"
