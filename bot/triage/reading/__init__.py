"""Reads an issue as people write one, into data that belongs to no programming language."""

from bot.triage.reading.cues import tells_of_crash
from bot.triage.reading.model import (
    Block,
    Exchange,
    NamedTest,
    QuotedFrame,
    Reading,
    Remark,
    ReportedError,
    Role,
)
from bot.triage.reading.read import read
from bot.triage.reading.remarks import read_remark
from bot.triage.reading.text import straighten, visible_text

__all__ = [
    "Block",
    "Exchange",
    "NamedTest",
    "QuotedFrame",
    "Reading",
    "Remark",
    "ReportedError",
    "Role",
    "read",
    "read_remark",
    "straighten",
    "tells_of_crash",
    "visible_text",
]
