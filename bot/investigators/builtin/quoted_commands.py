"""From a quoted command line to a candidate test."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from bot.investigators.builtin import language as limits
from bot.investigators.builtin import matching, wording
from bot.investigators.builtin.commands import (
    Invocation,
    InvocationOutcome,
    QuotedCommand,
    read_commands,
)
from bot.investigators.builtin.language import TOO_SLOW, DraftFile, Surroundings
from bot.investigators.builtin.plan import Differs, Equals, Hangs, Raises
from bot.investigators.builtin.runner import PlanRunner
from bot.investigators.builtin.values import is_verbatim
from bot.investigators.builtin.wording import code
from bot.investigators.builtin.writer import TestWriter
from bot.investigators.formatting import formatted
from bot.investigators.protocol import Brief, Investigation
from bot.issue.reading import Block, Reading, Role
from bot.verify.candidate import Candidate, Check, Symptom
from bot.workspace.languages.protocol import TestRequest

_MAX_COMMANDS = 6
_FALSE_POSITIVE = re.compile(r"false[- ]positive|spurious", re.IGNORECASE)
_ENQUIRIES = {"--version", "-V", "version"}
_WRONG_OUTPUT = "the output is wrong"


@dataclass(frozen=True)
class _CommandScenario:
    invocation: Invocation
    goal: Raises | Hangs | Equals | Differs
    shows: bool
    text: str = ""  # For `Equals` the wanted output, and for `Differs` the wrong one.
    file: str | None = None  # Where the program writes that. None: to standard output.
    partial: bool = False  # Each line of `text` is among others there, and is a false alarm.
    caught: bool = False  # The program catches its own crash, and prints the stack trace.


def investigate_commands(brief: Brief, runner: PlanRunner, writer: TestWriter) -> Investigation:
    reading = brief.reading
    if not read_commands(reading, brief.bench.declared.programs):
        return Investigation()  # With no install.
    programs = brief.bench.project.programs
    quoted = read_commands(reading, programs)
    quoted = [q for q in quoted if not _ENQUIRIES.intersection(q.invocation.arguments)]
    suspects = [q for q in quoted if not q.works][:_MAX_COMMANDS]
    ran = list(zip(suspects, runner.invoke([q.invocation for q in suspects]), strict=False))
    found = [(s, outcome) for q, outcome in ran for s in _scenarios(q, outcome, reading)]
    if not found:
        tried = dict.fromkeys(_dead_end(q.invocation, outcome) for q, outcome in ran)
        absent = [word for q, outcome in ran for word in _absent_files(q.invocation, outcome)]
        asked = (f"Could you paste a small {code(w)} that shows the problem?" for w in absent[:1])
        return Investigation(tried=tuple(tried), questions=tuple(asked))
    scenario, outcome = max(found, key=lambda pair: pair[0].shows)
    invocation = scenario.invocation
    controls = [q.invocation for q in quoted if q.works and not reading.says_intermittent][:1]
    controls.append(Invocation(invocation.program, ("--help",)))
    passing = zip(controls, runner.invoke(controls), strict=False)
    control = next((one for one, result in passing if _succeeded(result)), None)
    subject = " ".join([invocation.program, *filter(str.isalpha, invocation.arguments[:1])])[:40]
    title, claim, expected = _sentences(scenario)
    around = Surroundings(invocation.files, environment=writer.environment)
    near = programs[invocation.program]
    file = writer.language.draft(wording.snake(f"{subject} {title}"), near)
    lines, check = _test(scenario, file, writer)
    check = replace(check, claim=claim, test=file.add(subject, title, lines, around))
    other = writer.language.draft(wording.snake(f"{subject} control"), near)
    lines = [other.evaluate(other.invoke(control))] if control else other.load_project(None)
    files = formatted(brief.bench, writer.finished(file))
    if scenario.caught:  # A language may have no way to raise another process's error again.
        case = brief.bench.run_tests(TestRequest(file.path, files)).case(check.test)
        kind = case.failure.kind if case and case.failure else check.symptom.kind
        check = replace(check, symptom=replace(check.symptom, kind=kind))
    candidate = Candidate(
        path=file.path,
        files=files,
        checks=(check,),
        control=other.add("control", "works otherwise", lines, around),
        control_file=writer.finished(other),
        expected=expected,
        intermittent=reading.says_intermittent,
        inputs_from_issue=True,
        warnings=(wording.warning(invocation.text, outcome.hazard),) if outcome.hazard else (),
    )
    return Investigation(candidates=(candidate,))


def _scenarios(
    quoted: QuotedCommand, outcome: InvocationOutcome, reading: Reading
) -> Iterator[_CommandScenario]:
    invocation, failure = quoted.invocation, outcome.failure
    errors = [error for error in reading.errors if error.kind != "KeyboardInterrupt"]
    hang = _CommandScenario(invocation, Hangs(limits.STEP_SECONDS), outcome.timed_out)
    if outcome.refused or outcome.timed_out:
        yield from [hang] if reading.says_hang and not outcome.refused else []
    elif errors:
        for error in errors:
            goal = matching.raises(error.kind, error.message)
            if failure and matching.is_reported(error, failure):
                goal = matching.raises(failure.kind, failure.message)
                yield _CommandScenario(invocation, goal, shows=True)
            elif not failure and goal.text and _prints_crash(goal, outcome):
                yield _CommandScenario(invocation, goal, shows=True, caught=True)
        if not failure and not quoted.guessed:
            goal = matching.raises(errors[0].kind, errors[0].message)
            yield _CommandScenario(invocation, goal, shows=False)
    elif reading.says_hang and _succeeded(outcome):
        yield hang
    elif reading.says_wrong and (wrong := _wrong_output(quoted, reading)):
        scenario = _CommandScenario(invocation, Differs(), False, wrong)
        yield from (_wanting(one, reading) for one in _differs(scenario, outcome, reading))
        yield from _false_positives(scenario, outcome, reading)


def _prints_crash(goal: Raises, outcome: InvocationOutcome) -> bool:
    """Some programs catch their own crash, and print its stack trace."""
    output = outcome.stdout + outcome.stderr
    has_trace = "Traceback (most recent call last)" in output or "\n    at " in output
    return has_trace and goal.kind in output and goal.text in output


def _wrong_output(quoted: QuotedCommand, reading: Reading) -> str | None:
    """The output below the command, or the one other block that the report blames."""
    if quoted.output.strip():
        return f"{quoted.output}\n"
    inputs = {*quoted.invocation.files.values(), quoted.invocation.stdin}
    blamed = [
        f"{block.text}\n"
        for block in reading.blocks
        if block.form == "fenced" and not block.prompt and _is_blamed(block)
        if quoted.invocation.program not in block.text.partition("\n")[0]
    ]
    blamed = [text for text in blamed if text not in inputs]
    return blamed[0] if len(blamed) == 1 else None


def _is_blamed(block: Block) -> bool:
    is_output = block.lead.lower().rstrip(":* ").endswith("output")
    return block.role is Role.FAILING or (block.role is Role.NEUTRAL and is_output)


def _differs(
    scenario: _CommandScenario, outcome: InvocationOutcome, reading: Reading
) -> Iterator[_CommandScenario]:
    results: list[tuple[str | None, str]] = [*outcome.files.items(), (None, outcome.stdout)]
    for file, text in results:
        if matching.same_text(scenario.text, text, reading):
            yield replace(scenario, shows=True, text=text, file=file)
    # A usage message differs from the wrong output too, and says nothing of a fix.
    file, text = results[0]
    if _succeeded(outcome) and is_verbatim(scenario.text, text):
        yield replace(scenario, file=file)


def _wanting(scenario: _CommandScenario, reading: Reading) -> _CommandScenario:
    """With the wanted output in place of the wrong one, if the report gives it word for word."""
    blocks = (b for b in reading.blocks if b.role is Role.EXPECTED and b.form != "inline")
    wanted = [block.exchanges[-1].output if block.exchanges else block.text for block in blocks]
    wrong = scenario.text.rstrip("\n")
    if len(wanted) != 1 or wanted[0] == wrong or not is_verbatim(wanted[0], wrong):
        return scenario
    return replace(scenario, goal=Equals(), text=wanted[0] + scenario.text[len(wrong) :])


def _false_positives(
    scenario: _CommandScenario, outcome: InvocationOutcome, reading: Reading
) -> Iterator[_CommandScenario]:
    """A checker's complaints about an input file. The rest of its output varies from run to run."""
    starts = tuple(f"{path}:" for path in scenario.invocation.files)
    lines = [line.strip() for line in scenario.text.split("\n") if line.startswith(starts)]
    if lines and _FALSE_POSITIVE.search(reading.prose) and not outcome.failure:
        shows = all(line in outcome.stdout for line in lines)
        yield replace(scenario, shows=shows, text="\n".join(lines), partial=True)


def _test(
    scenario: _CommandScenario, file: DraftFile, writer: TestWriter
) -> tuple[list[str], Check]:
    """The lines of a test, and its check, which has no claim or name yet."""
    goal, quoted = scenario.goal, writer.language.quoted
    if isinstance(goal, Raises) and not scenario.caught:
        return file.crash(scenario.invocation), Check("", "", Symptom(goal.kind, goal.text))
    call = file.invoke(scenario.invocation, goal.seconds if isinstance(goal, Hangs) else None)
    if isinstance(goal, Raises | Hangs):
        symptom = TOO_SLOW if isinstance(goal, Hangs) else Symptom(goal.kind, goal.text)
        return [file.evaluate(call)], Check("", "", symptom)
    check = Check("", "", Symptom("AssertionError", _WRONG_OUTPUT))
    output = f"result.files[{quoted(scenario.file)}]" if scenario.file else "result.stdout"
    text, is_wanted = quoted(scenario.text), isinstance(goal, Equals)
    line = file.check(output, text, equal=is_wanted, message=_WRONG_OUTPUT)
    if scenario.partial:
        line = file.check_lacks(output, scenario.text.split("\n"), _WRONG_OUTPUT)
    check = replace(check, expected=text) if is_wanted else replace(check, actual=text)
    return [file.assign("result", call), line], check


def _succeeded(outcome: InvocationOutcome) -> bool:
    return outcome.ok and not outcome.exit_code


def _sentences(scenario: _CommandScenario) -> tuple[str, str, str]:
    """The test's title, the claim, and what should happen."""
    command = code(scenario.invocation.text)
    wrong = f"{command} gives the output that the report shows as wrong."
    match scenario.goal:
        case Raises(kind):
            return "does not crash", f"{command} crashes with {code(kind)}.", f"No {code(kind)}."
        case Hangs(limit):
            return "finishes", f"{command} does not finish.", f"It finishes within {limit} seconds."
        case Equals():
            return "gives the expected output", wrong, "The output that the report expects."
        case Differs():
            return "does not give the wrong output", wrong, "Any output but the wrong one."


def _absent_files(invocation: Invocation, outcome: InvocationOutcome) -> list[str]:
    """The arguments that the program took for files, and could not find."""
    said = outcome.stderr + outcome.stdout + (outcome.failure.message if outcome.failure else "")
    lines = re.findall(r"(?im)^.*(?:no such file|not exist|not found).*", said[:5000])
    names = (word for word in invocation.arguments if "." in word and word not in invocation.files)
    return [name for name in names if any(name in line for line in lines)]


def _dead_end(invocation: Invocation, outcome: InvocationOutcome) -> str:
    if outcome.refused:
        return f"{code(invocation.text)} was stopped, since {outcome.refused}."
    if outcome.timed_out:
        return f"{code(invocation.text)} did not finish in the time allowed."
    return f"{code(invocation.text)} ended with status {outcome.exit_code}, and not as reported."
