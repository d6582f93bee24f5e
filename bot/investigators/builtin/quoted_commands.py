"""From a quoted command line to a candidate test."""

import re
from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher

from bot.investigators.builtin import matching
from bot.investigators.builtin.commands import (
    Command,
    CommandFinding,
    CommandOutcome,
    QuotedCommand,
    read_commands,
)
from bot.investigators.builtin.deliberate import explicit_check
from bot.investigators.builtin.language import STEP_SECONDS
from bot.investigators.builtin.plan import Differs, Hangs, N, Raises
from bot.investigators.builtin.trials import Trials
from bot.investigators.builtin.wording import code
from bot.investigators.protocol import Brief, Investigation
from bot.issue.reading import Block, Reading, Role
from bot.verify.candidate import Candidate, Check

_MAX_COMMANDS = 6
_ALIKE = 0.5
_FALSE_POSITIVE = re.compile(r"false[- ]positive|spurious", re.IGNORECASE)
_ENQUIRIES = {"--version", "-V", "version"}


def investigate_commands(brief: Brief, trials: Trials[N]) -> Investigation:
    reading = brief.reading
    quoted = read_commands(reading, brief.bench.project.programs)
    quoted = [q for q in quoted if not _ENQUIRIES.intersection(q.command.arguments)]
    suspects = [q for q in quoted if not q.works][:_MAX_COMMANDS]
    ran = list(zip(suspects, trials.run_commands([q.command for q in suspects]), strict=False))
    found = [(f, outcome) for q, outcome in ran for f in _findings(q, outcome, reading)]
    if not found:
        tried = dict.fromkeys(_dead_end(q.command, outcome) for q, outcome in ran)
        question = "Could you add the exact command, each file that it reads, and its whole output?"
        return Investigation(tried=tuple(tried), questions=(question,) if ran else ())
    finding, outcome = max(found, key=lambda pair: pair[0].shows)
    working = [q.command for q in quoted if q.works][:1]
    controls = [*working, Command(finding.command.program, ("--help",))]
    passing = zip(controls, trials.run_commands(controls), strict=False)
    control = next((command for command, result in passing if _succeeded(result)), None)
    written = trials.language.write_command(finding, control)
    claim, expected = _sentences(finding)
    failure = outcome.failure if finding.shows and outcome.explicit else None
    warning = (
        f"{code(finding.command.text)} {outcome.hazard}, with input from the issue. "
        "Read it before you run this test outside a sandbox."
    )
    candidate = Candidate(
        path=written.path,
        files=written.files,
        strict_files=written.strict_files,
        checks=(Check(claim, *written.tests[0]),),
        control=written.control,
        expected=expected,
        reporters_word=not isinstance(finding.goal, Raises),
        deliberate=explicit_check(failure, brief.bench.tree) if failure else None,
        intermittent=reading.says_intermittent,
        inputs_from_issue=True,
        warnings=(warning,) if outcome.hazard else (),
    )
    return Investigation(candidates=(candidate,))


def _findings(
    quoted: QuotedCommand, outcome: CommandOutcome, reading: Reading
) -> Iterator[CommandFinding]:
    command = quoted.command
    errors = [error for error in reading.errors if error.kind != "KeyboardInterrupt"]
    if outcome.refused:
        return
    if outcome.timed_out:
        if reading.says_hang:
            yield CommandFinding(command, Hangs(STEP_SECONDS), shows=True)
    elif errors:
        failure = outcome.failure
        for error in errors:
            goal = matching.raises(error.kind, error.message)
            if failure and matching.is_reported(error, failure):
                yield CommandFinding(command, matching.raises(failure.kind, failure.message), True)
            elif not failure and goal.text and _prints_crash(goal, outcome):
                yield CommandFinding(command, goal, shows=True)
        if not failure and not quoted.guessed:
            goal = matching.raises(errors[0].kind, errors[0].message)
            yield CommandFinding(command, goal, shows=False)
    elif reading.says_hang and _succeeded(outcome):
        yield CommandFinding(command, Hangs(STEP_SECONDS), shows=False)
    elif reading.says_wrong and (wrong := _wrong_output(quoted, reading)):
        finding = CommandFinding(command, Differs(), False, wrong)
        yield from _differs(finding, outcome, reading)
        yield from _false_positives(finding, outcome, reading)


def _prints_crash(goal: Raises, outcome: CommandOutcome) -> bool:
    """Some programs catch their own crash, and print its stack trace."""
    output = outcome.stdout + outcome.stderr
    has_trace = "Traceback (most recent call last)" in output or "\n    at " in output
    return has_trace and goal.kind in output and goal.text in output


def _wrong_output(quoted: QuotedCommand, reading: Reading) -> str | None:
    """The output below the command, or the one other block that the report blames."""
    if quoted.output.strip():
        return f"{quoted.output}\n"
    inputs = {*quoted.command.files.values(), quoted.command.stdin}
    blamed = [
        f"{block.text}\n"
        for block in reading.blocks
        if block.form == "fenced" and not block.prompt and _is_blamed(block)
        if quoted.command.program not in block.text.partition("\n")[0]
    ]
    blamed = [text for text in blamed if text not in inputs]
    return blamed[0] if len(blamed) == 1 else None


def _is_blamed(block: Block) -> bool:
    is_output = block.lead.lower().rstrip(":* ").endswith("output")
    return block.role is Role.FAILING or (block.role is Role.NEUTRAL and is_output)


def _differs(
    finding: CommandFinding, outcome: CommandOutcome, reading: Reading
) -> Iterator[CommandFinding]:
    results: list[tuple[str | None, str]] = [*outcome.files.items(), (None, outcome.stdout)]
    for file, text in results:
        if matching.same_text(finding.wrong, text, reading):
            yield replace(finding, shows=True, wrong=text, file=file)
    # A usage message differs from the wrong output too, and says nothing of a fix.
    file, text = results[0]
    alike = SequenceMatcher(None, finding.wrong.split()[:500], text.split()[:500]).ratio()
    if _succeeded(outcome) and alike >= _ALIKE:
        yield replace(finding, file=file)


def _false_positives(
    finding: CommandFinding, outcome: CommandOutcome, reading: Reading
) -> Iterator[CommandFinding]:
    """A checker's complaints about an input file. The rest of its output varies from run to run."""
    starts = tuple(f"{path}:" for path in finding.command.files)
    lines = [line.strip() for line in finding.wrong.split("\n") if line.startswith(starts)]
    if lines and _FALSE_POSITIVE.search(reading.prose) and not outcome.failure:
        shows = all(line in outcome.stdout for line in lines)
        yield replace(finding, shows=shows, wrong="\n".join(lines), partial=True)


def _succeeded(outcome: CommandOutcome) -> bool:
    return not (outcome.exit_code or outcome.timed_out or outcome.refused or outcome.failure)


def _sentences(finding: CommandFinding) -> tuple[str, str]:
    """The claim, and what should happen."""
    command = code(finding.command.text)
    match finding.goal:
        case Raises(kind):
            return f"{command} crashes with {code(kind)}.", f"No {code(kind)}."
        case Hangs(seconds):
            return f"{command} does not finish.", f"It finishes within {seconds} seconds."
        case Differs():
            return (
                f"{command} gives the output that the report shows as wrong.",
                "An output other than the one that the report shows as wrong.",
            )


def _dead_end(command: Command, outcome: CommandOutcome) -> str:
    if outcome.refused:
        return f"{code(command.text)} was stopped, since {outcome.refused}."
    if outcome.timed_out:
        return f"{code(command.text)} did not finish in the time allowed."
    return f"{code(command.text)} ended with status {outcome.exit_code}, and not as reported."
