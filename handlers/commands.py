"""Find the slash command in a comment."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

_COMMAND = re.compile(r"[ \t]*/triage(\s|$)", re.IGNORECASE | re.ASCII)
_LINE_BREAK = re.compile(r"\r\n?|\n")


def has_triage_command(comment: str) -> bool:
    """Whether `/triage` starts a line that is not quoted, code or HTML."""
    candidates = {n for n, line in enumerate(_LINE_BREAK.split(comment)) if _COMMAND.match(line)}
    if not candidates:
        return False
    # Anyone can write a comment, and inline parsing is the slow part: do it only where it matters.
    blocks = MarkdownIt().disable("inline").parse(comment)
    return any(
        _COMMAND.match(text)
        for block in _unquoted_prose(blocks)
        if block.map and not candidates.isdisjoint(range(*block.map))
        for text in _line_openings(block.content)
    )


def _unquoted_prose(blocks: list[Token]) -> Iterator[Token]:
    quote_depth = 0
    for block in blocks:
        if block.tag == "blockquote":
            quote_depth += block.nesting
        elif block.type == "inline" and quote_depth == 0:
            yield block


def _line_openings(paragraph: str) -> Iterator[str]:
    """The plain text that opens each line. A code span can run over several lines."""
    spans = (
        MarkdownIt("zero", {"html": True})
        .enable(["backticks", "escape", "html_inline", "newline"])
        .parseInline(paragraph)
    )
    opens_line = True
    for span in spans[0].children or []:
        if opens_line and span.type == "text":
            yield span.content
        opens_line = span.type in ("softbreak", "hardbreak")
