"""Tests that would pass for a reproduction without being one, and why each is sent back."""

import ast
import re
import textwrap
from collections.abc import Iterator

from bot.investigators.model.quoting import IssueText
from bot.search.locations import source_lines
from bot.search.symbols import source_of_test
from bot.verify.candidate import Candidate, Check, Symptom
from bot.verify.observation import Unclear, observe
from bot.verify.signature import production_frames
from bot.workspace.languages.protocol import TestRequest
from bot.workspace.results import CaseResult, Failure, TestRun

_RAISES = re.compile(r"\s*(raise|throw|panic)\b")
_GIVES_UP = re.compile(
    r"\s*((pytest|self|assert|expect|t)\.fail\b|raise\b|throw\b"
    r"|t\.(Fatal|Error|Fail)\w*\(|(panic|unreachable|todo)!)"
)
# An assertion whose operands are all literals.
_LITERAL = r"""(?:[\d.]+|true|false|null|undefined|'[^']*'|"[^"]*"|[\s,!=<>])*"""
_CONSTANT_ASSERTION = re.compile(
    rf"\s*(assert(\.\w+|\w*!)?\({_LITERAL}\)|expect\({_LITERAL}\)(\.\w+)+\({_LITERAL}\));?\s*$"
)


class RejectedError(Exception):
    """The findings don't hold. The message goes back to the model."""


def foresee(request: TestRequest, run: TestRun, issue: IssueText) -> Iterator[str]:
    """All that a submission of this run would be sent back for, whatever it said.

    Each test that did not pass is taken to show a misbehaviour, or every test if all passed.
    """
    # Without files, a candidate is judged apart from its control, which is looked at below.
    alone = Candidate(request.path, {}, (), None, "")
    candidate = Candidate(request.path, request.files, (), None, "")
    passing = [case for case in run.cases if case.outcome == "passed"]
    for case in [case for case in run.cases if case.outcome != "passed"] or passing:
        check = Check("", case.name, Symptom(case.failure.kind if case.failure else ""))
        if isinstance(seen := observe(alone, check, [run], outcome_follows_code=True), Unclear):
            yield f"`{case.name}` does not count, because {seen.reason}."
        elif case.failure and isinstance(seen := observe(alone, check, [run]), Unclear):
            yield f"`{case.name}` counts only with a `fix_run`, because {seen.reason}."
        yield from objections(candidate, check, case, issue, set())
        if case.replaced:
            names = ", ".join(f"`{name}`" for name in case.replaced)
            yield f"`{case.name}` replaces {names}. That is fine unless the cause lies there."
    if not passing or len(run.cases) < 2:
        yield "The file has no control: a test of its own that passes with and without the bug."
    elif not any(asserts(candidate, case.name) for case in passing):
        yield f"The control, `{passing[0].name}`, asserts nothing. Assert its result."


def objections(
    candidate: Candidate, check: Check, case: CaseResult, issue: IssueText, subjects: set[str]
) -> Iterator[str]:
    """`subjects` names the code under test, beyond what the issue's title does."""
    text = candidate.files.get(candidate.path, "")
    source = source_of_test(candidate.path, text, check.test) or text
    if issue.is_pasted(source):
        yield issue.PASTED
    for name in case.replaced:
        symbol = name.rpartition(":")[2]
        if symbol in subjects or symbol in re.findall(r"\w+", issue.title):
            yield (
                f"`{check.test}` replaces `{name}`, which is the code under test, with a mock. "
                "Run the real code, and replace only what lies outside it."
            )
    if not case.failure:
        return
    line, is_top_level = _failing_line(candidate, case.failure, source)
    if _fails_whatever_happens(
        line, is_top_level=is_top_level, is_python=candidate.path.endswith(".py")
    ):
        yield (
            f"`{check.test}` fails unconditionally, at `{line.strip()}`. "
            "Assert on what the project's code did, so that a fix makes the test pass."
        )
    elif case.failure.kind != "AssertionError":
        yield from _about_the_error(check, case.failure, line, issue)


def asserts(candidate: Candidate, test: str) -> bool:
    source = source_of_test(candidate.path, candidate.files[candidate.path], test)
    return source is None or bool(re.search(r"(?i)assert|expect|raises|should|\bt\.\w+\(", source))


def _about_the_error(check: Check, failure: Failure, line: str, issue: IssueText) -> Iterator[str]:
    if production_frames(failure):
        return
    if _RAISES.match(line):
        yield f"`{check.test}` raises the `{failure.kind}` itself. The project's code has to."
    elif not issue.says(failure.kind):
        yield (
            f"`{check.test}` fails in its own set-up (`{failure.headline}`): the error does not "
            "come from the project's code, and the issue does not report it."
        )


def _failing_line(candidate: Candidate, failure: Failure, source: str) -> tuple[str, bool]:
    """The test file's line that was running, and whether it is a direct statement of the test."""
    frame = next((f for f in reversed(failure.frames) if f.path == candidate.path), None)
    lines = source_lines(candidate.files.get(candidate.path, ""))
    if frame is None or not 1 <= frame.line <= len(lines):
        return "", False
    line, body = lines[frame.line - 1], [row for row in source_lines(source)[1:] if row.strip()]
    if line not in body:
        return line, False
    # After an early return, even a plain `fail` depends on what came before.
    may_return = any(re.search(r"\breturn\b", row) for row in body[: body.index(line)])
    return line, _indent(line) <= _indent(body[0]) and not may_return


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _fails_whatever_happens(line: str, *, is_top_level: bool, is_python: bool) -> bool:
    if not is_top_level:
        return False
    if _GIVES_UP.match(line):
        return True
    if not is_python:
        return bool(_CONSTANT_ASSERTION.match(line))
    try:
        statement = ast.parse(textwrap.dedent(line)).body[0]
    except (SyntaxError, IndexError):
        return False
    match statement:
        case ast.Assert(test=test):
            operands = [test]
        case ast.Expr(ast.Call(ast.Attribute(attr=method), args)) if method.startswith("assert"):
            operands = args
        case _:
            return False
    names = [
        node for operand in operands for node in ast.walk(operand) if isinstance(node, ast.Name)
    ]
    return bool(operands) and not names
