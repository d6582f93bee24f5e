"""Find the slash command in a comment."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from handlers.requests import Action

_COMMAND = re.compile(r"[ \t]*/triage(\s|$)", re.IGNORECASE | re.ASCII)
_LINE_BREAK = re.compile(r"\r\n?|\n")
_UNSTORABLE = re.compile(r"[\ud800-\udfff]")
_FIRST_WORD = re.compile(
    r"(?:please,? +)?(?P<word>\w+)(?P<pause>\s*(?:[:;,.!?—–]+|-+(?!\w))(?:\s+|$)|[:,—–]|\s+|$)",
    re.IGNORECASE,
)
# Words that people add to a command, and that change nothing of what it asks for.
_COURTESY = re.compile(
    r"(?>(?:(?:please|pls|thanks|thank you|again|now|it|this|that|the|pr|pull request)\b\W*+)*)",
    re.IGNORECASE,
)
_NUMBERED_TEST = re.compile(
    r"(?:please,? +)?test\b:?\s*(?:(?:on|with|against|for|the)\s+)*[\[(<`]?"
    r"(?:(?:pr|pull request|issue)\s*#?|#|gh-|(?=\d+\W*$)|(?P<home>[\w.-]+/[\w.-]+)#"
    r"|https?://[^/\s]+/(?P<linked>[\w.-]+/[\w.-]+)/(?:pull|issues)/)(?P<number>[1-9]\d{0,8})\b",
    re.IGNORECASE | re.ASCII,
)
_LONGEST_HINT = 1000


class Found(NamedTuple):
    action: Action
    hint: str = ""
    number: int | None = None


def find_command(comment: str, repository: str = "", *, on_pull: bool = False) -> Found | None:
    """What the first `/triage` asks for, of those that start a line outside quotes and code.

    A link gives a number only if it leads into `repository`. A pull request takes no hints.
    """
    candidates = {n for n, line in enumerate(_LINE_BREAK.split(comment)) if _COMMAND.match(line)}
    if not candidates:
        return None
    # Anyone can write a comment, and inline parsing is the slow part: do it only where it matters.
    blocks = MarkdownIt().disable("inline").parse(comment)
    actions = (
        _action(line[command.end() :], repository, on_pull=on_pull)
        for block in _unquoted_prose(blocks)
        if block.map and not candidates.isdisjoint(range(*block.map))
        for line in _lines(block.content)
        if (command := _COMMAND.match(line))
    )
    return next(actions, None)


def _action(rest_of_line: str, repository: str, *, on_pull: bool) -> Found:
    line = _UNSTORABLE.sub("", rest_of_line.strip()[:_LONGEST_HINT])
    if numbered := _NUMBERED_TEST.match(line):
        is_here = (
            numbered["home"] or numbered["linked"] or repository
        ).lower() == repository.lower()
        return Found(Action.TEST, number=int(numbered["number"]) if is_here else None)
    if _COURTESY.fullmatch(line):
        return Found(Action.RUN)
    first = _FIRST_WORD.match(line)
    if not (first and (action := next((it for it in Action if it == first["word"].lower()), None))):
        return Found(Action.RUN, line)
    text = line[first.end() :]
    # What follows a mark is an aside. But "fix: merged" is too unclear to open a pull request for.
    is_set_off = first["pause"].strip() and action is not Action.FIX
    if _COURTESY.fullmatch(text):
        return Found(action)
    return (
        Found(action, text)
        if action.takes_text or is_set_off or on_pull
        else Found(Action.RUN, line)
    )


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
