"""Decides whether a test that passes speaks against the report.

A real bug that is called NOT REPRODUCED is a wrong verdict, so any doubt means no.
"""

from collections.abc import Sequence

from bot.investigators.builtin import matching
from bot.investigators.builtin.plan import Differs, Holds, PlanRun, Raises, Rejects, Scenario
from bot.issue.reading import Reading, Role
from bot.workspace.results import TestRun


def is_faithful(
    scenarios: Sequence[Scenario], session: PlanRun, reading: Reading, run: TestRun
) -> bool:
    """The test does all that the report does and no more, and checks what the report wants."""
    if reading.lost_characters or reading.cut or reading.says_intermittent:
        return False
    on_point = all(_is_on_point(scenario, reading, run) for scenario in scenarios)
    return on_point and _follows_session(scenarios, session)


def _is_on_point(scenario: Scenario, reading: Reading, run: TestRun) -> bool:
    step = scenario.target
    match scenario.goal:
        case Differs() | Rejects():
            return False
        case Holds():
            return step.marked or bool(reading.errors)
        case Raises():
            # With a stack trace, the test has to get as far as the place where that one ends.
            ends = {
                matching.file_name(error.frames[-1].path)
                for error in reading.errors
                if error.frames
            }
            ran = {matching.file_name(path) for case in run.cases for path in case.lines or ()}
            is_call = step.statement.kind in ("expression", "assignment")
            return is_call and ends <= ran and not scenario.near
    return step.marked or step.actual is not None or step.role is not Role.EXPECTED


def _follows_session(scenarios: Sequence[Scenario], session: PlanRun) -> bool:
    tested = {id(step.statement) for scenario in scenarios for step in scenario.steps}
    targets = {id(s.statement) for one in scenarios for s in one.steps if s.view or s is one.target}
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
