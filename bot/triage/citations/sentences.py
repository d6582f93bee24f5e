"""A report's prose, sentence by sentence, each with the code that it introduces."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from bot.issue.reading import Reading, straighten
from bot.issue.reading.text import Fence

_MAX_LINES = 5000
_MAX_LINE = 3000
_MAX_QUOTED_LINES = 200
_BREAK = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.) ++(?=[A-Z`*])")
_HEADING = re.compile(r"#{1,6} .*|\*\*[^*]++\*\*:?")
_LINES_FIELD = re.compile(r" {0,2}\n[-* ]{0,6}Lines?[*: ]{2,6}(?=\d)")
_FRAME = re.compile(r'File "|File \S+:\d|at \S.*:\d+:\d+|\S+:\d+: (?:in |\w+(?:Error|Warning))')
_SOURCE_COMMENT = re.compile(r"(?:#|//) ?(?:(?:[Ff]ile|[Ff]rom|[Ii]n):? )?(\S+\.\w+[:#, (].*\d.*)")
_PROPOSAL = re.compile(
    r"\b(?:propos|suggest|recommend|consider|introduc|renam|extract|refactor|workaround|solution)"
    r"|\b(?:fix(?:es)?|patch|add(?:ing)?|creat(?:e|ed|ing)|new|implement|mov(?:e|ing)|replac(?:e|ing)"
    r"|chang(?:e|ing)|could|should|would|might|maybe|perhaps|something like|e\.g|for example|say"
    r"|such as|instead|after|expected)\b",
    re.IGNORECASE,
)
_FOREIGN = re.compile(
    r"\b(?:my|our|mine|your|I have|we have|repro\w*|example|sample|demo|generated|dependency"
    r"|upstream|third.party|fork|branch|PR|pull request|plugin|given|save)\b",
    re.IGNORECASE,
)
_DENIAL = re.compile(
    r"\b(?:no|nor|missing|lacks?|without|absent|removed|deleted|gone|used to|undefined|needs?)\b"
    r"|(?:\bnot|n't|\bnever|\bfails to|\bforgets to) (?:\w+ )?"
    r"(?:exist|defin|implement|there|present|found|find|see|ha[sv]|contain|in\b|call|use|invok)",
    re.IGNORECASE,
)
_CODE = re.compile(r"`[^`]*+`|(?<!\S)(?!e\.g)(?=\S*?(?:[/_]|\.\w))\S++")


@dataclass(frozen=True)
class Sentence:
    text: str
    heading: str = ""
    quoted: tuple[str, ...] = ()  # The block or paragraph that it introduces.
    is_fenced: bool = False  # The quoted lines are marked as code.

    @property
    def words(self) -> str:
        """The text without its paths and names, in which a cue would mean nothing."""
        return _CODE.sub(" ", self.text)

    @property
    def may_be_reporters(self) -> bool:
        """Whether it may speak of the reporter's own code, or of a third party's."""
        return bool(_FOREIGN.search(f"{self.heading} {self.words}"))

    @property
    def may_be_foreign(self) -> bool:
        """Whether it may speak of someone else's code, or of code that is only wished for."""
        return self.may_be_reporters or bool(_PROPOSAL.search(f"{self.heading} {self.words}"))

    @property
    def denies(self) -> bool:
        """Whether it may be saying that what it names is not there."""
        return bool(_DENIAL.search(self.words))


def sentences(reading: Reading) -> Iterator[Sentence]:
    prose = set(_lines(reading.prose))
    chunks = list(_chunks(_lines(reading.text)))
    heading = ""
    for index, (text, fenced) in enumerate(chunks):
        if fenced and (comment := _SOURCE_COMMENT.fullmatch(fenced[0].strip()[:_MAX_LINE])):
            yield Sentence(comment[1], heading, fenced[1:], is_fenced=True)
        if not text or text not in prose or _FRAME.match(text):
            continue
        if _HEADING.fullmatch(text) and not re.search(r"\.\w", text):
            heading = text[:200]
        *others, last = _BREAK.split(text[:_MAX_LINE])
        yield from (Sentence(other, heading) for other in others)
        below = chunks[index + 1 : index + _MAX_QUOTED_LINES]
        below = below[next((n for n, chunk in enumerate(below) if any(chunk)), 0) :]
        if below and below[0][1]:
            yield Sentence(last, heading, below[0][1], is_fenced=True)
        else:
            paragraph = takewhile(bool, (chunk[0] for chunk in below))
            yield Sentence(last, heading, tuple(paragraph) if last.endswith(":") else ())


def _lines(text: str) -> list[str]:
    """A form's "Lines: 3-9" field is joined to the "File:" field above it."""
    return _LINES_FIELD.sub(", lines ", straighten(text)).split("\n")[:_MAX_LINES]


def _chunks(lines: list[str]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each line outside a fence as `(line, ())`, and each fence as `("", its lines)`."""
    rest = iter(lines)
    for line in rest:
        if fence := Fence.opened_by(line):
            yield "", tuple(_until_closed(fence, rest))[:_MAX_QUOTED_LINES]
        else:
            yield line.strip(), ()


def _until_closed(fence: Fence, lines: Iterator[str]) -> Iterator[str]:
    for line in lines:
        if fence.is_closed_by(line):
            return
        yield fence.content(line)[:_MAX_LINE]
