"""The sentences and names that describe a scenario."""

import re

from bot.investigators.builtin.plan import (
    Agrees,
    Differs,
    Equals,
    Hangs,
    Holds,
    Raises,
    Rejects,
    Scenario,
)

_MAX_CODE = 80
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")


def code(text: str | None) -> str:
    """One line of untrusted text as a code span."""
    line = re.sub(r"\s*\n\s*", " ", (text or "").replace("`", "'").strip())
    return f"`{line if len(line) <= _MAX_CODE else line[: _MAX_CODE - 1] + '…'}`"


def snake(text: str) -> str:
    return "_".join(re.findall(r"[a-z0-9]+", _HUMP.sub("_", text).lower()))


def subject(scenario: Scenario) -> str:
    """The name of the function that a scenario is about."""
    called = [call.name for call in reversed(scenario.outcome.calls)]
    steps = [scenario.target, *reversed(scenario.steps)]
    quoted = [name for step in steps for name in step.statement.calls]
    names = [*(name for name in called if name in scenario.target.statement.calls), *quoted]
    return next((name[:40] for name in names if len(snake(name)) > 1), "reported code")


def title(scenario: Scenario) -> str:
    """What a test says of its subject."""
    match scenario.goal:
        case Raises(kind):
            return f"does not raise {kind}"
        case Hangs():
            return "finishes"
        case Rejects():
            return "rejects its input"
        case Holds() | Equals():
            return "gives the expected value"
        case Agrees():
            return "agrees with the reference"
        case Differs():
            return "does not give the wrong result"


def claim(scenario: Scenario) -> str:
    step = scenario.target
    call = code(step.statement.value or step.statement.text)
    match scenario.goal:
        case Raises(kind):
            return f"{call} raises {code(kind)}."
        case Hangs():
            return f"{call} does not finish."
        case Holds():
            return f"{call} fails."
        case Rejects():
            return f"{call} raises no error."
        case Agrees(reference):
            return f"{call} does not give the same as {code(reference)}."
        case Equals() if step.actual is None or step.shared:
            return f"{call} does not give {code(step.expected)}."
        case Equals():
            return f"{call} gives {code(step.actual)}, not {code(step.expected)}."
        case Differs() if any(other.view for other in scenario.steps[:-1]):
            return f"The session that ends with {call} gives the outputs shown in the report."
        case Differs():
            return f"{call} gives {code(step.actual)}."


def expectation(scenario: Scenario) -> str:
    step = scenario.target
    match scenario.goal:
        case Raises(kind) if not step.compared:
            return f"No {code(kind)}: the call returns, or rejects its input with a proper error."
        case Hangs(seconds):
            return f"The call finishes within {seconds} seconds."
        case Rejects(kind):
            return f"The call raises {code(kind) if kind else 'an error'}."
        case Holds():
            return "The reporter's assertion holds."
        case Agrees(reference):
            return f"The result is the same as that of {code(reference)}."
        case _ if step.expected:
            return f"The result is {code(step.expected)}."
    return "A result other than the one that the report shows as wrong."


def left_out(reason: str) -> str:
    return f"A quoted statement was left out, since {reason}."


def warning(text: str, hazard: str) -> str:
    return (
        f"{code(text)} {hazard}, with input from the issue. "
        "Read it before you run this test outside a sandbox."
    )
