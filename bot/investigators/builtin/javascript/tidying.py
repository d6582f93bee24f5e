"""Mends what comes of pasting code from a REPL, a class or a script into a report."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from bot.investigators.builtin.javascript import policy
from bot.investigators.builtin.javascript.source import read_statement
from bot.investigators.builtin.javascript.syntax import quoted
from bot.investigators.builtin.plan import Plan, Step
from bot.investigators.builtin.statement import PlanStatement

_READS_FILE = re.compile(r"(?:[\w$]+\.)?readFileSync\(\"([^\"]{1,200})\"(, [^()]{1,60})?\)")


def tidied(plan: Plan) -> list[Step]:
    steps = list(plan.steps)
    if any(policy.ARGUMENTS in step.statement.uses for step in steps):
        steps.insert(0, Step(arguments(["script"]), steps[0].block))
        steps = steps[any(policy.ARGUMENTS in step.statement.binds for step in steps[1:]) :]
    mended = [_with_files(_without_echo(step), plan.files) for step in _with_declarations(steps)]
    mended = [_without_this(step, mended[:index]) for index, step in enumerate(mended)]
    return _hoisted(mended)


def arguments(words: Sequence[str]) -> PlanStatement:
    """The variable that stands for `process.argv`."""
    return read_statement(
        f"const {policy.ARGUMENTS} = [{', '.join(map(quoted, ['node', *words]))}]"
    )


def rewritten(step: Step, text: str) -> Step:
    if text == step.statement.text:
        return step
    return replace(step, statement=read_statement(text).in_place_of(step.statement))


def _with_declarations(steps: Sequence[Step]) -> Iterator[Step]:
    """A REPL lets `x = 1` declare `x`."""
    known: set[str] = set()
    for step in steps:
        text = step.statement.text
        if (found := re.match(r"([\w$]+) = ", text)) and found[1] not in known:
            step = rewritten(step, f"let {text}")
        known |= step.statement.binds
        yield step


def _without_echo(step: Step) -> Step:
    """A REPL answers a declaration, and a call that prints, with `undefined`."""
    if step.statement.binds and step.actual == "undefined" and not step.statement.comment:
        return replace(step, actual=None, displayed=False)
    if step.statement.prints and step.actual:
        return replace(step, actual=step.actual.removesuffix("\nundefined"))
    return step


def _with_files(step: Step, files: Mapping[str, str]) -> Step:
    """A file that the report quotes and then reads is used as text, with no file system."""

    def content(call: re.Match[str]) -> str:
        if (text := files.get(posixpath.normpath(call[1]))) is None:
            return call[0]
        return quoted(text) if call[2] else f"Buffer.from({quoted(text)})"

    return rewritten(step, _READS_FILE.sub(content, step.statement.text))


def _without_this(step: Step, before: Sequence[Step]) -> Step:
    """In code from a class, `this.start` means the block's one variable that is named like it."""
    if "this" not in step.statement.uses:
        return step
    names = {
        name for other in before if other.block == step.block for name in other.statement.binds
    }

    def variable(member: re.Match[str]) -> str:
        alike = {member[1]} & names or {name for name in names if name.startswith(member[1])}
        return alike.pop() if len(alike) == 1 else member[0]

    text = re.sub(r"\bthis\.([\w$]+)", variable, step.statement.text)
    return replace(rewritten(step, text), altered=True)


def _hoisted(steps: Sequence[Step]) -> list[Step]:
    """A function may be called above its declaration, but steps run one by one."""
    ordered: list[Step] = []
    for step in steps:
        place = len(ordered)
        if re.match(r"(?:async )?function\b", step.statement.text):
            block = (index for index, other in enumerate(ordered) if other.block == step.block)
            place = next(
                (i for i in block if ordered[i].statement.uses & step.statement.binds), place
            )
        ordered.insert(place, step)
    return ordered
