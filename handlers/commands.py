"""Find the slash command in a comment."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from handlers.requests import Action

_COMMAND = re.compile(r"[ \t]*/triage(\s|$)", re.IGNORECASE | re.ASCII)
_LINE_BREAK = re.compile(r"\r\n?|\n")
_AFTER_WORD = re.compile(r"[\s:,.!]+")
_UNSTORABLE = re.compile(r"[\ud800-\udfff]")
_NUMBERED_TEST = re.compile(r"test:?\s+(?:#|(?=\d+$))([1-9]\d{0,8})\b", re.IGNORECASE | re.ASCII)
_LONGEST_HINT = 1000


class Found(NamedTuple):
    action: Action
    hint: str = ""
    number: int | None = None


def find_command(comment: str) -> Found | None:
    """What the first `/triage` asks for, of those that start a line outside quotes and code."""
    candidates = {n for n, line in enumerate(_LINE_BREAK.split(comment)) if _COMMAND.match(line)}
    if not candidates:
        return None
    # Anyone can write a comment, and inline parsing is the slow part: do it only where it matters.
    blocks = MarkdownIt().disable("inline").parse(comment)
    actions = (
        _action(line[command.end() :])
        for block in _unquoted_prose(blocks)
        if block.map and not candidates.isdisjoint(range(*block.map))
        for line in _lines(block.content)
        if (command := _COMMAND.match(line))
    )
    return next(actions, None)


def _action(rest_of_line: str) -> Found:
    line = _UNSTORABLE.sub("", rest_of_line.strip()[:_LONGEST_HINT])
    if numbered := _NUMBERED_TEST.match(line):
        return Found(Action.TEST, number=int(numbered[1]))
    word, *rest = _AFTER_WORD.split(line, maxsplit=1)
    text = "".join(rest)
    for action in Action:
        if action == word.lower() and (action.takes_text or not text):
            return Found(action, text)
    return Found(Action.RUN, line)


def _unquoted_prose(blocks: list[Token]) -> Iterator[Token]:
    quote_depth = 0
    for block in blocks:
        if block.tag == "blockquote":
            quote_depth += block.nesting
        elif block.type == "inline" and quote_depth == 0:
            yield block


def _lines(paragraph: str) -> list[str]:
    """Each line that starts outside code and HTML, which can span several."""
    spans = (
        MarkdownIt("zero", {"html": True})
        .enable(["backticks", "escape", "html_inline", "newline"])
        .parseInline(paragraph)
    )
    return "".join(map(_on_one_line, spans[0].children or [])).split("\n")


def _on_one_line(span: Token) -> str:
    if span.type in ("softbreak", "hardbreak"):
        return "\n"
    if span.type == "text_special":  # An escape.
        return span.markup
    return f"{span.markup}{span.content}{span.markup}".replace("\n", " ")
