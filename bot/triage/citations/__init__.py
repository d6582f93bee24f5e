"""Checks what a report says of the code: its files, lines, names, quotations and searches."""

from bot.triage.citations.check import check_citations

__all__ = ["check_citations"]
