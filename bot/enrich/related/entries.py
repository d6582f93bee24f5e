"""What the index keeps of an issue's text."""

from typing import TypedDict

from bot.enrich.related.failures import quoted_failure
from bot.enrich.related.terms import BODY_CHARACTERS, pack
from bot.issue.reading import read
from bot.issue.reading.text import INVISIBLE
from bot.issue.snapshot import IssueSnapshot

_READ_CHARACTERS = 30_000  # A stack trace often comes late.


class Digest(TypedDict):
    title: str
    body: str
    terms: bytes
    quoted_failure: str | None


def clean(text: str) -> str:
    """PostgreSQL stores neither a NUL nor half a surrogate pair."""
    return INVISIBLE.sub("", text[:_READ_CHARACTERS])


def digest(title: str, body: str) -> Digest:
    title, body = clean(title), clean(body)
    has_stack = "File " in body or " at " in body or ".py" in body  # Reading is the slow part.
    failure = quoted_failure(read(IssueSnapshot(title=title, body=body))) if has_stack else None
    return Digest(
        title=title, body=body[:BODY_CHARACTERS], terms=pack(title, body), quoted_failure=failure
    )
