"""Whether an event has brought anything that the issue's last run had not read."""

import re
from hashlib import sha256
from typing import NamedTuple, Self

from bot.issue.conditions import read_conditions
from bot.issue.reading import Reading, read
from bot.issue.snapshot import IssueSnapshot
from bot.verify.grounds.maintainers import maintainers_word
from handlers.requests import Cause
from report_formats.model import Report, Verdict

UNPOSTED = "unposted"  # Stands for the digests from when a report is stored until its job ends.
_VERSION = re.compile(r"(?<![\d.])\d{1,4}(?:\.\d{1,4})+|(?<=version )\d+", re.IGNORECASE)


class IssueDigests(NamedTuple):
    """What a run read, in brief."""

    text: str = ""  # All that the author wrote.
    facts: str = ""  # The code, the values and the errors in that.
    decision: str = ""  # Which way a maintainer has decided.
    details: str = ""  # All else that a test depends on, such as a version or a time zone.

    @classmethod
    def of(cls, issue: IssueSnapshot, *, shadow: bool) -> Self:
        authors = tuple(comment for comment in issue.comments if comment.role == "author")
        reading = read(issue.model_copy(update={"comments": authors}))
        facts = {ascii((block.form, block.text, block.remark)) for block in reading.blocks}
        facts |= {ascii((error.kind, error.message)) for error in reading.errors}
        word = maintainers_word(issue)
        return cls(
            _digest([shadow, issue.title, issue.body, *(comment.body for comment in authors)]),
            _digest(sorted(facts)),
            "undecided" if word is None else "intended" if word.objection else "fault",
            _digest([read_conditions(reading), reading.tests, _cues(reading), _versions(reading)]),
        )

    @classmethod
    def parse(cls, stored: str) -> Self:
        return cls(*stored.split())

    def adds_to(self, last: Self) -> bool:
        """Whether the author has added anything but words that only a model could make use of."""
        return (self.facts, self.details) != (last.facts, last.details)

    def overturns(self, last: Self) -> bool:
        return last.decision not in ("", self.decision)

    def __str__(self) -> str:
        return " ".join(self)


def has_news(cause: Cause, earlier: Report | None, last: IssueDigests, now: IssueDigests) -> bool:
    if last.text == UNPOSTED:
        return True
    verdict = earlier.verdict if earlier else None
    match cause:
        case Cause.OPENED | Cause.EDIT:
            return now.text != last.text or earlier is None
        case Cause.ANSWER | Cause.DECISION if verdict is Verdict.AS_DESCRIBED:
            has_facts = cause is Cause.ANSWER and now.facts != last.facts
            return has_facts or now.overturns(last)
        case Cause.ANSWER:
            return now.text != last.text and bool(earlier and earlier.questions)
        case Cause.DECISION:
            return False
        case Cause.MERGE:
            return bool(verdict and verdict.shows_behaviour)
    return True


def _cues(reading: Reading) -> tuple[bool, ...]:
    return reading.says_crash, reading.says_hang, reading.says_wrong, reading.says_intermittent


def _versions(reading: Reading) -> list[str]:
    return sorted(set(_VERSION.findall(reading.prose)))


def _digest(value: object) -> str:
    return sha256(ascii(value).encode()).hexdigest()
