"""Says what led nowhere, and asks the reporter for the one or two things that would settle it."""

from collections.abc import Sequence

from bot.investigators.builtin import matching
from bot.investigators.builtin.plan import Finding, N, Trial
from bot.investigators.builtin.wording import code
from bot.issue.reading import Reading
from bot.workspace.languages.protocol import Project

NETWORK = "it uses the network"  # An `Outcome.refused`.
_MAX_NAMES = 4
_EXPECTATION = "What exactly did you get, and what did you expect? Please give both as text."
_TRACEBACK = "Could you paste the whole error, with its stack trace?"


def left_out(reason: str) -> str:
    return f"A quoted statement was left out, since {reason}."


def without_code(reading: Reading) -> tuple[str, ...]:
    if reading.errors:
        kind = code(reading.errors[0].kind)
        return (f"Could you add the few lines of code, with their input, that raise the {kind}?",)
    example = "Could you add a few lines of code, with their input, that show the problem?"
    return (example, _TRACEBACK if reading.says_crash else _EXPECTATION)


def about(session: Trial[N], reading: Reading, project: Project) -> tuple[str, ...]:
    """Questions for a report whose code ran without showing the bug."""
    pairs = [(step, o) for step, o in session.pairs if step.block is not None and not step.inline]
    if not pairs and not any(outcome.reached for outcome in session.outcomes):
        return without_code(reading)
    asked = []
    used = {name for step, _ in pairs for name in step.statement.uses}
    if missing := sorted(session.plan.missing & used)[:_MAX_NAMES]:
        asked.append(f"Could you add the lines that define {', '.join(map(code, missing))}?")
    failures = [outcome.failure for _, outcome in pairs if outcome.failure]
    if any("No such file" in f.message or "ENOENT" in f.message for f in failures):
        asked.append(
            "The example reads a file. Could you paste a small one that shows the problem?"
        )
    if any(outcome.refused == NETWORK for _, outcome in pairs):
        asked.append("Could you show the problem without a network connection?")
    steps = session.plan.steps
    has_claim = any(s.actual or s.expected or s.statement.kind == "assertion" for s in steps)
    if not (reading.errors or reading.says_hang or has_claim):
        asked.append(_TRACEBACK if reading.says_crash else _EXPECTATION)
    if not asked and not any(outcome.reached for outcome in session.outcomes):
        return without_code(reading)[:1]
    if not asked and not reading.versions(project.modules):
        asked.append("Which version of the project did you see this on?")
    if not asked and reading.errors:
        asked.append(
            "Does the example fail by itself, in a new environment? If it needs more set-up, "
            "please add that."
        )
    return tuple(asked[:2])


def dead_ends(session: Trial[N], findings: Sequence[Finding[N]]) -> list[str]:
    """A sentence for each quoted statement that went wrong in a way that is not the bug."""
    used = [finding.outcome.failure for finding in findings]
    notes = []
    for step, outcome in session.pairs:
        quoted, failure = code(step.statement.text), outcome.failure
        if outcome.refused and (step.marked or not step.inline):
            notes.append(left_out(outcome.refused))
        elif step.inline or any(finding.shows for finding in findings):
            continue
        elif outcome.timed_out:
            notes.append(f"{quoted} did not finish in the time allowed.")
        elif failure and failure not in used:
            whose = "is not what the report shows"
            if not matching.is_projects(failure):
                whose = "does not come from the project's code"
            notes.append(f"{quoted} raised {code(failure.headline)}, which {whose}.")
    if not findings and not notes and any(outcome.reached for outcome in session.outcomes):
        notes.append("The quoted code ran, but nothing in the report could be checked against it.")
    return list(dict.fromkeys(notes))
