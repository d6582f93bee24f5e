"""The issue's words: as the model is shown them, and as a thing that it must not just copy."""

import re
import secrets
from collections.abc import Iterator

from bot.investigators.model.tools.results import without_middle
from bot.issue.reading import visible_text
from bot.issue.snapshot import IssueSnapshot

_BODY_CHARACTERS = 24_000
_COMMENT_CHARACTERS = 5_000
_ALL_COMMENTS_CHARACTERS = 20_000
_DIFF_CHARACTERS = 12_000
_DIFFS = 5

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
        # The issue can't guess this, so it can't close the element that holds it.
        self.tag = f"issue-{secrets.token_hex(6)}"
        self.title = visible_text(issue.title)
        # Each whole, by the name that the model can ask for it by.
        self.parts = {"body": visible_text(issue.body), "hint": visible_text(hint)}
        for number, comment in enumerate(issue.comments, 1):
            self.parts[f"comment {number}"] = visible_text(comment.body)
        whole = "\n".join([self.title, *self.parts.values()])
        self.is_cut = False
        self.body = self._shown("body", _BODY_CHARACTERS)
        self.hint = self._shown("hint", _COMMENT_CHARACTERS)
        self.comments = sorted(self._comments(issue))
        self.comments_left_out = len(issue.comments) - len(self.comments)
        self.pull_requests = issue.pull_requests
        self.diffs: dict[int, str] = {}
        for pull in [one for one in issue.pull_requests if one.state == "open"][:_DIFFS]:
            self.parts[name := f"pull request {pull.number}"] = pull.patch
            self.diffs[pull.number] = self._shown(name, _DIFF_CHARACTERS)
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

    def _shown(self, part: str, limit: int) -> str:
        text = self.parts[part]
        self.is_cut |= len(text) > limit
        return without_middle(
            text, limit, lambda start: f'Read on with read_report(part="{part}", start={start})'
        )

    def _comments(self, issue: IssueSnapshot) -> Iterator[tuple[int, str, str]]:
        """Number, role and text. When there are too many, bystanders' go first."""
        room, numbered = _ALL_COMMENTS_CHARACTERS, enumerate(issue.comments, 1)
        for number, comment in sorted(numbered, key=lambda pair: pair[1].role == "other"):
            text = self._shown(f"comment {number}", _COMMENT_CHARACTERS)
            if (room := room - len(text) - 50) < 0:
                self.is_cut = True
                return
            yield number, comment.role, text


def quotes(quote: str, text: str) -> bool:
    """Whether the words of `quote` stand in `text`, whatever the punctuation."""
    return bool(_words(quote)) and _words(quote) in _words(text)


def _squeeze(line: str) -> str:
    return "".join(line.split()).replace('"', "'").rstrip(";")


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower()))
