"""A test run, as it is described to the model."""

import shlex
from collections.abc import Iterator
from textwrap import indent

from bot.investigators.model.tools.results import without_middle
from bot.workspace.results import CaseResult, TestRun

_MAX_CASES = 12
_MESSAGE_CHARACTERS = 2_000
_LOG_CHARACTERS = 1_500
_OUTPUT_CHARACTERS = 4_000


def describe(run: TestRun) -> Iterator[str]:
    # In a large file, only the tests that did not pass are news.
    notable = [c for c in run.cases if c.outcome != "passed" or len(run.cases) <= _MAX_CASES]
    for case in notable[:_MAX_CASES]:
        yield from _describe_case(case, run)
    if rest := notable[_MAX_CASES:]:
        names = ", ".join(case.name for case in rest)
        yield f"[{len(rest)} more did not pass. To see one, name it in `only`: {names}]"
    if run.changed:
        yield f"The run changed {len(run.changed)} tracked files, such as {run.changed[0]}"
    if run.problem:
        output = "\n".join(line for line in run.output.splitlines() if "/verdict/" not in line)
        yield f"Output:\n{_shortened(output, _OUTPUT_CHARACTERS, run)}"


def _describe_case(case: CaseResult, run: TestRun) -> Iterator[str]:
    reach = ""
    if case.lines is not None:
        busiest = sorted(case.lines.items(), key=lambda item: -len(item[1]))
        files = ", ".join(path for path, _ in busiest[:3])
        reach = f" (ran {len(busiest)} project files, most of all {files})"
        reach = reach if files else " (ran NO project code)"
    yield f"{case.outcome.upper()} {case.name}{reach}"
    if case.failure:
        message = _shortened(case.failure.message, _MESSAGE_CHARACTERS, run)
        yield indent(f"{case.failure.kind}: {message}", "  ")
        frames = [frame for frame in reversed(case.failure.frames) if frame.in_repository]
        # The innermost few, and the line of the test that led there.
        rows = [f"  at {frame.path}:{frame.line} in {frame.function}" for frame in frames]
        if len(rows) > 7:
            rows[5:-1] = [f"  [{len(rows) - 6} calls left out. {_advice(run)}.]"]
        yield from rows
        if log := case.app_log.strip():
            yield indent(
                f"The end of what the application printed:\n{log[-_LOG_CHARACTERS:]}", "  "
            )


def _shortened(text: str, limit: int, run: TestRun) -> str:
    return without_middle(text, limit, lambda _: _advice(run))


def _advice(run: TestRun) -> str:
    return f"For all of it, give `run_command` this: {shlex.join(run.command)}"
