"""Builds the call that a report describes without quoting it: an input, and a function's name.

These are guesses. They count only where a run gives the very error or output that is quoted.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from bot.investigators.builtin.language import PlanLanguage
from bot.investigators.builtin.plan import Step
from bot.issue.reading import Block, Reading, Role

_MAX_FUNCTIONS = 2
_MAX_INPUTS = 4
_MAX_LENGTH = 5000
_MAX_LINE = 500
_QUOTED = re.compile(
    r"`[\"']?([^`\n]{1,200}?)[\"']?`|\"([^\"\n]{1,200})\"|(?<!\w)'([^'\n]{1,200})'"
)
_RESULT = re.compile(r"\b(?:actual|output|result|got|get|gives|produces|renders)", re.IGNORECASE)


def function_names(reading: Reading) -> list[str]:
    """What may be the function's name: those in the stack, outermost first, then the title's."""
    frames = (f.function.rpartition(".")[2] for error in reading.errors for f in error.frames)
    # A name in capitals is a class, and in a title as likely as not just a word.
    names = re.findall(r"\b[a-z]\w{1,60}\b", " ".join([*frames, reading.title]), re.ASCII)
    return list(dict.fromkeys(names))[:40]


def implied_calls(reading: Reading, language: PlanLanguage) -> list[Step]:
    documents = [(i, b) for i, b in enumerate(reading.blocks) if _is_document(b, reading)]
    has_error = any(error.message for error in reading.errors)
    wrong = [b for _, b in documents[1:] if b.role is Role.FAILING and _RESULT.search(b.lead)]
    if not has_error and len(wrong) != 1:
        return []
    steps = []
    for callee in language.entry_points(function_names(reading))[:_MAX_FUNCTIONS]:
        inputs = [(number, block.text) for number, block in documents]
        inputs += enumerate(_in_prose(reading, callee.rpartition(".")[2]), len(reading.blocks))
        for number, text in inputs[:_MAX_INPUTS]:
            call = language.statement(f"{callee}({language.quoted(text)})")
            steps.append(Step(call, number, altered=True))
    if has_error:
        return steps
    return [replace(s, actual=wrong[0].text, displayed=True, marked=True) for s in steps[:1]]


def _is_document(block: Block, reading: Reading) -> bool:
    is_error = any(error.kind in block.text for error in reading.errors)
    is_quoted = block.form == "fenced" and not block.prompt and len(block.text) <= _MAX_LENGTH
    return is_quoted and block.role in (Role.NEUTRAL, Role.FAILING) and not is_error


def _in_prose(reading: Reading, function: str) -> Iterator[str]:
    """What is in quotation marks, on the lines that name the function."""
    lines = (line[:_MAX_LINE] for line in reading.prose.split("\n") if function in line)
    found = (m[1] or m[2] or m[3] for line in lines for m in _QUOTED.finditer(line))
    for text in dict.fromkeys(found):
        if function not in text and not any(text in error.message for error in reading.errors):
            yield text
