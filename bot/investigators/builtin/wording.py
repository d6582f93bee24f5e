"""The sentences and names that describe a finding."""

import re

from bot.investigators.builtin.plan import Differs, Equals, Finding, Hangs, Holds, N, Raises

_MAX_CODE = 80
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")


def code(text: str) -> str:
    """One line of untrusted text as a code span."""
    line = " ".join(text.replace("`", "'").split())
    return f"`{line if len(line) <= _MAX_CODE else line[: _MAX_CODE - 1] + '…'}`"


def snake(text: str) -> str:
    return "_".join(re.findall(r"[a-z0-9]+", _HUMP.sub("_", text).lower()))[:40].strip("_")


def subject(finding: Finding[N]) -> str:
    """What a finding is about, in snake case: the start of its test's name."""
    checked = [step for step in finding.trial.plan.steps if step.view]
    steps = [*checked[:1], *reversed(finding.trial.plan.steps)]
    names = (snake(name) for step in steps for name in step.statement.calls)
    return next((name for name in names if len(name) > 1), "reported_code")


def test_name(finding: Finding[N]) -> str:
    """In snake case, with no `test_` in front."""
    match finding.goal:
        case Raises(kind):
            rest = f"does_not_raise_{snake(kind)}"
        case Hangs():
            rest = "finishes"
        case Holds():
            rest = "satisfies_the_assertion"
        case Equals():
            rest = "gives_the_expected_value"
        case Differs():
            rest = "does_not_give_the_wrong_result"
    return f"{subject(finding)}_{rest}"


def claim(finding: Finding[N]) -> str:
    step = finding.target
    call = code(step.statement.text)
    match finding.goal:
        case Raises(kind):
            return f"{call} raises {code(kind)}."
        case Hangs():
            return f"{call} does not finish."
        case Holds():
            return f"{call} fails."
        case Equals() if step.actual is None:
            return f"{call} does not give {code(step.expected or '')}."
        case Equals():
            return f"{call} gives {code(step.actual or '')}, not {code(step.expected or '')}."
        case Differs() if any(other.view for other in finding.trial.plan.steps[:-1]):
            return f"The session that ends with {call} gives the outputs shown in the report."
        case Differs():
            return f"{call} gives {code(step.actual or '')}."


def expectation(finding: Finding[N]) -> str:
    step = finding.target
    match finding.goal:
        case Raises(kind):
            return f"No {code(kind)}: the call returns, or rejects its input with a proper error."
        case Hangs(seconds):
            return f"The call finishes within {seconds} seconds."
        case Holds():
            return "The reporter's assertion holds."
        case Equals() | Differs() if step.expected:
            return f"The result is {code(step.expected)}."
        case Equals() | Differs():
            return "A result other than the one that the report shows as wrong."
