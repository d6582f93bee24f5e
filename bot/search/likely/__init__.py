"""Ranks the project's functions by how well they fit a report, and by any other clues."""

from bot.search.likely.clues import Clue, ClueSource
from bot.search.likely.nearby import nearest_tests
from bot.search.likely.ranking import Suspect, likely_files, rank

__all__ = ["Clue", "ClueSource", "Suspect", "likely_files", "nearest_tests", "rank"]
