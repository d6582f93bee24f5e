"""The issue's words: as the model is shown them, and as a thing that it must not just copy."""

import re
from collections.abc import Iterator

from bot.issue.reading import visible_text
from bot.issue.snapshot import IssueSnapshot

_BODY_CHARACTERS = 24_000
_COMMENT_CHARACTERS = 5_000
_ALL_COMMENTS_CHARACTERS = 20_000

_PROMPT = re.compile(r"^\s*(>>>|\.\.\.:?|In \[\d+\]:|[$>])\s")
# Lines that any test needs, and that so say nothing about who wrote it.
_SCAFFOLD = re.compile(
    r"(import|from|#|//|@|\"\"\"|'use strict')|\W*$|.*\brequire\("
    r"|(async )?def test|class \w*Test|(it|test|describe)\("
)
_MIN_PASTED_LINES = 3
_MIN_COMMAND_CHARACTERS = 12


class IssueText:
    PASTED = (
        "That is the issue's script, pasted. Write a test of your own, cut down to what the bug "
        "needs, that asserts the right result."
    )

    def __init__(self, issue: IssueSnapshot, hint: str = "") -> None:
        self.hint = _cut(visible_text(hint), _COMMENT_CHARACTERS)
        self.title = visible_text(issue.title)
        self.body = _cut(visible_text(issue.body), _BODY_CHARACTERS)
        self.comments = list(_comments(issue))
        self.comments_left_out = len(issue.comments) - len(self.comments)
        whole = "\n".join([self.title, self.body, self.hint, *(text for _, text in self.comments)])
        self._whole = whole
        self._lines = {_squeeze(_PROMPT.sub("", line)) for line in whole.splitlines()}
        self._lines |= {_squeeze(span) for span in re.findall(r"`([^`\n]+)`", whole)}

    def says(self, quote: str) -> bool:
        return quotes(quote, self._whole)

    def holds_command(self, command: str) -> bool:
        return len(command) >= _MIN_COMMAND_CHARACTERS and _squeeze(command) in self._lines

    def is_pasted(self, code: str) -> bool:
        """Whether `code` is the issue's, with nothing added but a test's scaffolding."""
        lines = [line for line in code.splitlines() if not _SCAFFOLD.match(line.strip())]
        return len(lines) >= _MIN_PASTED_LINES and all(_squeeze(n) in self._lines for n in lines)


def quotes(quote: str, text: str) -> bool:
    """Whether the words of `quote` stand in `text`, whatever the punctuation."""
    return bool(_words(quote)) and _words(quote) in _words(text)


def _comments(issue: IssueSnapshot) -> Iterator[tuple[str, str]]:
    """Role and text, in order. When there are too many, bystanders' go first."""
    room, kept = _ALL_COMMENTS_CHARACTERS, {}
    for index, comment in sorted(enumerate(issue.comments), key=lambda c: c[1].role == "other"):
        text = _cut(visible_text(comment.body), _COMMENT_CHARACTERS)
        if (room := room - len(text) - 50) < 0:
            break
        kept[index] = (comment.role, text)
    return (kept[index] for index in sorted(kept))


def _cut(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]}\n[{len(text) - limit} characters left out]\n{text[-limit // 2 :]}"


def _squeeze(line: str) -> str:
    return "".join(line.split()).replace('"', "'").rstrip(";")


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower()))
