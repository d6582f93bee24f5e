"""Builds the call that a report describes without quoting it: an input, and a function's name.

These are guesses. They count only where a run gives the very error or output that is quoted.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from bot.investigators.builtin.javascript import nodes as n
from bot.investigators.builtin.javascript import policy
from bot.investigators.builtin.javascript.describe import JsStep, describe
from bot.investigators.builtin.javascript.probe import Exports, Probe
from bot.investigators.builtin.javascript.statements import variable_for
from bot.investigators.builtin.plan import Step
from bot.issue.reading import Block, Reading, Role

_MAX_INPUTS = 4
_MAX_LENGTH = 5000
_MAX_LINE = 500
_QUOTED = re.compile(
    r"`[\"']?([^`\n]{1,200}?)[\"']?`|\"([^\"\n]{1,200})\"|(?<!\w)'([^'\n]{1,200})'"
)
_RESULT = re.compile(r"\b(?:actual|output|result|got|get|gives|produces|renders)", re.IGNORECASE)


def named_in(reading: Reading) -> list[str]:
    """What may be the function's name: those in the stack, outermost first, then the title's."""
    frames = (f.function.rpartition(".")[2] for error in reading.errors for f in error.frames)
    words = [*frames, *policy.IDENTIFIER.findall(reading.title)]
    plain = (word for word in words if policy.IDENTIFIER.fullmatch(word))
    return [word for word in dict.fromkeys(plain) if policy.is_plain_key(word)]


def implied_calls(reading: Reading, probe: Probe) -> list[JsStep]:
    documents = [
        (i, block) for i, block in enumerate(reading.blocks) if _is_document(block, reading)
    ]
    has_error = any(error.message for error in reading.errors)
    wrong = [
        block
        for _, block in documents[1:]
        if block.role is Role.FAILING and _RESULT.search(block.lead)
    ]
    main = probe.home.main
    if not (main and (has_error or len(wrong) == 1) and (exports := probe.survey([main])[main])):
        return []
    name = variable_for(probe.home.package.name)
    callee = _entry(name, exports, reading)
    if callee is None or name in policy.FORBIDDEN_NAMES:
        return []
    if has_error:
        inputs = [(i, block.text) for i, block in documents]
        inputs += enumerate(_in_prose(reading, n.dotted(callee)[-1]), len(reading.blocks))
    else:
        inputs = [(documents[0][0], documents[0][1].text)]
    steps = [
        Step(describe(n.Evaluate(n.Call(callee, (n.Constant(text),)))), number, altered=True)
        for number, text in inputs[:_MAX_INPUTS]
    ]
    if not has_error:
        steps = [replace(steps[0], actual=wrong[0].text, displayed=True, marked=True)]
    package = Step(describe(n.Import(name, probe.home.package.name)))
    return [package, *steps] if steps else []


def _is_document(block: Block, reading: Reading) -> bool:
    is_error = any(error.kind in block.text for error in reading.errors)
    is_quoted = block.form == "fenced" and not block.prompt and len(block.text) <= _MAX_LENGTH
    return is_quoted and block.role in (Role.NEUTRAL, Role.FAILING) and not is_error


def _entry(name: str, exports: Exports, reading: Reading) -> n.Expr | None:
    shapes = [shape for shape in (exports.whole, exports.default) if shape]
    for word in named_in(reading):
        # A name in capitals is a class, and in a title as likely as not just a word.
        if not word[0].isupper() and any(word in shape.functions for shape in shapes):
            return n.Member(n.Name(name), word)
    if any(shape.is_callable for shape in shapes):
        return n.Name(name)
    # A stack trace is often cut off before it gets to the function that was called.
    has_parse = any("parse" in shape.functions for shape in shapes)
    return n.Member(n.Name(name), "parse") if has_parse else None


def _in_prose(reading: Reading, function: str) -> Iterator[str]:
    """What is in quotation marks, on the lines that name the function."""
    lines = (line[:_MAX_LINE] for line in reading.prose.split("\n"))
    found = (
        m[1] or m[2] or m[3] for line in lines if function in line for m in _QUOTED.finditer(line)
    )
    for text in dict.fromkeys(found):
        if function not in text and not any(text in error.message for error in reading.errors):
            yield text
