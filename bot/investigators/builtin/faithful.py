"""Decides whether a test that passes speaks against the report.

A real bug that is called NOT REPRODUCED is a wrong verdict, so any doubt means no.
"""

import re
from collections.abc import Sequence

from bot.investigators.builtin import matching
from bot.investigators.builtin.plan import Differs, Finding, Holds, N, Raises, Trial
from bot.issue.reading import Reading, Role
from bot.workspace.results import TestRun

_PLATFORM = r"\b(?:windows|mac ?os|osx|pypy|arm|32-bit|locale|time ?zone)\b"
_ONLY_THERE = re.compile(
    rf"\b(?:only|specific)\b.{{0,30}}{_PLATFORM}|{_PLATFORM}.{{0,10}}\b(?:only|specific)\b", re.I
)


def is_faithful(
    findings: Sequence[Finding[N]], session: Trial[N], reading: Reading, run: TestRun
) -> bool:
    """The test does all that the report does and no more, and checks what the report wants."""
    if reading.lost_characters or reading.cut or reading.says_intermittent:
        return False
    if _ONLY_THERE.search(reading.prose) or re.search(_PLATFORM, reading.title, re.I):
        return False
    on_point = all(_is_on_point(finding, reading, run) for finding in findings)
    return on_point and _follows_session(findings, session)


def _is_on_point(finding: Finding[N], reading: Reading, run: TestRun) -> bool:
    step = finding.target
    match finding.goal:
        case Differs():
            return False
        case Holds():
            return step.marked or bool(reading.errors)
        case Raises(kind):
            # With a stack trace, the test has to get as far as the place where that one ends.
            ends = {
                matching.file_name(error.frames[-1].path)
                for error in reading.errors
                if error.frames
            }
            ran = {matching.file_name(path) for case in run.cases for path in case.lines or ()}
            is_local = kind.startswith("Unicode") or matching.is_circumstantial(kind)
            is_call = step.statement.kind in ("expression", "assignment")
            return is_call and ends <= ran and not (finding.near or is_local)
    return step.marked or step.actual is not None or step.role is not Role.EXPECTED


def _follows_session(findings: Sequence[Finding[N]], session: Trial[N]) -> bool:
    tested = {id(step.statement) for finding in findings for step in finding.trial.plan.steps}
    targets = {id(finding.target.statement) for finding in findings}
    for step, outcome in session.pairs:
        is_tested = id(step.statement) in tested
        if is_tested and (step.block is None or step.altered):
            return False
        is_mention = step.inline and not (is_tested or step.marked)
        if step.block is None or step.role is Role.WORKING or is_mention:
            continue
        is_claimed = step.expected or step.error or step.marked
        is_unchecked = is_claimed and id(step.statement) not in targets
        if not outcome.ok or is_unchecked or (step.statement.calls and not is_tested):
            return False
    return True
