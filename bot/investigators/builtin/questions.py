"""Says what led nowhere, and asks the reporter only for what is absent and would settle it."""

import re
from collections.abc import Sequence

from bot.investigators.builtin import matching, wording
from bot.investigators.builtin.implied import function_names
from bot.investigators.builtin.plan import PlanRun, Scenario
from bot.investigators.builtin.wording import code
from bot.issue.reading import Reading, Role, wanted_error
from bot.workspace.layout import is_production, source_files
from bot.workspace.tree import Tree

_MAX_NAMES = 4
_FEW_WORDS = 20
_ABSENT_FILE = re.compile(r"No such file|ENOENT")
_TELLS_RESULT = re.compile(
    r"\b(?:gets?|got|gives|returns|prints|outputs?|produces|results?|actual|expected)\b"
    r"(?! an? (?:error|exception))",
    re.IGNORECASE,
)
_TELLS_ERROR = re.compile(r"\b(?:crash|rais|throw|threw|exception|an error)", re.IGNORECASE)


def without_code(reading: Reading, tree: Tree) -> tuple[str, ...]:
    """Code is asked for if the report quotes none, and is about something that code calls."""
    quoted = (block for block in reading.blocks if block.form in ("fenced", "bare"))
    examples = (block for block in quoted if block.role not in (Role.ENVIRONMENT, Role.PATCH))
    if any(all(error.kind not in b.text for error in reading.errors) for b in examples):
        return ()
    says_little = len(reading.prose.split()) < _FEW_WORDS
    if reading.pictures and not reading.errors and (reading.says_crash or says_little):
        return ("Could you give the code or the steps, and what they lead to, as text?",)
    if not _is_about_a_call(reading, tree):
        return ()
    if reading.errors:
        kind = code(reading.errors[0].kind)
        return (f"Could you add the few lines of code, with their input, that raise the {kind}?",)
    return ("Could you add a few lines of code that show it, with what they give and should give?",)


def about(session: PlanRun, reading: Reading, tree: Tree) -> tuple[str, ...]:
    """Questions for a report whose code ran without giving anything to test."""
    pairs = [(step, o) for step, o in session.pairs if step.block is not None and not step.inline]
    used = {name for step, _ in pairs for name in step.statement.uses}
    missing = sorted(session.plan.missing & used)
    # A line that Verdict dropped is no fault of the report, and may hold all that is needed.
    lacking = set(missing)
    for step, outcome in pairs:
        if step.statement.uses & lacking:
            lacking |= step.statement.binds
        elif outcome.refused or outcome.timed_out:
            return ()
    if missing:
        # What is called may be a package that is not here, and then no answer would help.
        called = rf"(?<![\w$.])(?:{'|'.join(map(re.escape, missing))})(?:\.[\w$]+)*\("
        if any(re.search(called, step.statement.text) for step, _ in pairs):
            return ()
        names = ", ".join(map(code, missing[:_MAX_NAMES]))
        return (f"Could you add the lines that define {names}?",)
    if not any(outcome.reached for outcome in session.outcomes):
        return () if pairs else without_code(reading, tree)
    failures = [(step, outcome.failure) for step, outcome in session.pairs if outcome.failure]
    for step, failure in failures:
        paths = [text for text in step.statement.texts if text and text in failure.message]
        if paths and _ABSENT_FILE.search(failure.message):
            return (f"Could you paste a small {code(paths[0])} that shows the problem?",)
    return () if failures else _about_the_result(session, reading)


def dead_ends(session: PlanRun, scenarios: Sequence[Scenario]) -> list[str]:
    """A sentence for each quoted statement that went wrong in a way that is not the bug."""
    used = [scenario.outcome.failure for scenario in scenarios]
    notes = []
    for step, outcome in session.pairs:
        quoted, failure = code(step.statement.text), outcome.failure
        if outcome.refused and (step.marked or not step.inline):
            notes.append(wording.left_out(outcome.refused))
        elif step.inline or any(scenario.shows for scenario in scenarios):
            continue
        elif outcome.timed_out:
            notes.append(f"{quoted} did not finish in the time allowed.")
        elif failure and failure not in used:
            whose = "is not what the report shows"
            if not matching.is_projects(failure):
                whose = "does not come from the project's code"
            notes.append(f"{quoted} raised {code(failure.headline)}, which {whose}.")
    if not scenarios and not notes and any(outcome.reached for outcome in session.outcomes):
        notes.append("The quoted code ran, but nothing in the report could be checked against it.")
    return list(dict.fromkeys(notes))


def _about_the_result(session: PlanRun, reading: Reading) -> tuple[str, ...]:
    steps = session.plan.steps
    has_wish = any(s.expected or s.statement.kind == "assertion" for s in steps) or any(
        block.role in (Role.EXPECTED, Role.UNCLEAR) or block.form == "value"
        for block in reading.blocks
    )
    if has_wish or reading.errors or reading.says_hang or wanted_error(reading.prose) is not None:
        return ()
    scripts = {step.block for step in steps}
    others = (block for number, block in enumerate(reading.blocks) if number not in scripts)
    unread = [b for b in others if b.form != "inline" and b.role is not Role.ENVIRONMENT]
    shown = [step for step in steps if step.actual]
    if shown:
        is_clear = len(shown) == 1 and len(unread) <= 1
        return ("What result did you expect? Please give it as a value.",) if is_clear else ()
    if unread or _TELLS_RESULT.search(reading.prose):
        return ()
    if _TELLS_ERROR.search(reading.prose):
        return ("Could you paste the whole error, with its stack trace?",)
    return ("What exactly did you get, and what did you expect? Please give both as text.",)


def _is_about_a_call(reading: Reading, tree: Tree) -> bool:
    """Whether its stack runs through the project, or it names one of the project's functions."""
    files = {matching.file_name(path) for path in source_files(tree)}
    frames = [frame for error in reading.errors for frame in error.frames]
    if frames:
        return any(matching.file_name(frame.path) in files for frame in frames)
    spelt = re.findall(r"(\w{3,60})\(|`(?:\w+\.)*(\w{3,60})`", reading.prose, re.ASCII)
    names = [first or second for first, second in spelt]
    names += function_names(reading) if reading.errors else []
    pattern = rf"\b(?:def|function|class) (?:{'|'.join(names[:50])})\b"
    return bool(names) and any(is_production(m.path) for m in tree.search(pattern, regex=True))
