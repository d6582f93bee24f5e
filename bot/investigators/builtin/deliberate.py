"""Looks for evidence that the project means to behave as reported."""

import re

from bot.investigators.builtin import matching
from bot.investigators.builtin.plan import Differs, Equals, Finding, N
from bot.workspace.layout import is_production
from bot.workspace.results import Failure
from bot.workspace.tree import Tree

_SHALLOW = 2  # A public function and its helper.
_MIN_TEXT = 12
_COMPARISON = r"\s*(?:==+|is|,|\)\s*\.to\w+\()\s*"


def why_deliberate(finding: Finding[N], tree: Tree) -> str | None:
    outcome = finding.outcome
    if not finding.shows:
        return None
    if outcome.meant:
        return outcome.meant
    if outcome.failure and outcome.explicit:
        return explicit_check(outcome.failure, tree)
    if isinstance(finding.goal, Equals | Differs) and outcome.views:
        return _tested_value(finding, tree)
    return None


def explicit_check(failure: Failure, tree: Tree) -> str | None:
    """A check near the surface is about the caller's input. A deep one was tripped from inside."""
    frames = matching.project_frames(failure)
    if not frames or frames[-1] != failure.frames[-1]:
        return None
    check = (
        f"`{frames[-1].path}` raises this `{failure.kind}` on purpose, at line {frames[-1].line}"
    )
    if len(frames) <= _SHALLOW or len({frame.path for frame in frames}) == 1:
        return f"{check}."
    text = matching.raises(failure.kind, failure.message).text
    found = tree.search(text) if len(text) >= _MIN_TEXT else []
    tests = tree.read_many({match.path for match in found if not is_production(match.path)})
    for path, source in sorted(tests.items()):
        if "test" in path and f"{frames[0].function}(" in source:
            return f"{check}, and `{path}` expects it."
    return None


def _tested_value(finding: Finding[N], tree: Tree) -> str | None:
    """A line of the project's tests that asks this very call for this very value."""
    statement = finding.target.statement
    start = statement.text.find(f"{statement.calls[0]}(") if statement.calls else -1
    if start < 0 or "\n" in statement.text:
        return None
    call, value = statement.text[start:], next(iter(finding.outcome.views.values()))
    wanted = re.compile(
        rf"{re.escape(_unquoted(call))}{_COMPARISON}{re.escape(_unquoted(value))}\W{{0,3}}$"
    )
    for match in tree.search("\n".join({call, call.replace('"', "'")})):
        if not is_production(match.path) and wanted.search(_unquoted(match.text)):
            return f"`{match.path}` expects this very result, at line {match.line}."
    return None


def _unquoted(text: str) -> str:
    return text.replace("'", '"').strip()
