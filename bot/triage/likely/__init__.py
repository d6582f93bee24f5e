"""Ranks the project's functions by how well they fit a report, and by any other clues."""

from bot.triage.likely.clues import Clue, Source
from bot.triage.likely.nearby import nearest_tests
from bot.triage.likely.ranking import Suspect, likely_files, rank

__all__ = ["Clue", "Source", "Suspect", "likely_files", "nearest_tests", "rank"]
