"""Reads an issue as people write one, into data that belongs to no programming language."""

from bot.issue.reading.cues import complains_of, tells_of_crash, wanted_error, wants_the_same
from bot.issue.reading.model import (
    Block,
    Exchange,
    NamedTest,
    QuotedFrame,
    Reading,
    Remark,
    ReportedError,
    Role,
)
from bot.issue.reading.read import read
from bot.issue.reading.releases import is_older
from bot.issue.reading.remarks import read_remark
from bot.issue.reading.text import straighten, visible_text

__all__ = [
    "Block",
    "Exchange",
    "NamedTest",
    "QuotedFrame",
    "Reading",
    "Remark",
    "ReportedError",
    "Role",
    "complains_of",
    "is_older",
    "read",
    "read_remark",
    "straighten",
    "tells_of_crash",
    "visible_text",
    "wanted_error",
    "wants_the_same",
]
