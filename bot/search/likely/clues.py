"""One reason to look at a place."""

from collections.abc import Set
from dataclasses import dataclass
from enum import Enum, auto


class ClueSource(Enum):
    """Where a clue comes from. Of each source, a place counts only its strongest clue."""

    STACK = auto()
    RAN = auto()
    NOT_IN_CONTROL = auto()
    BISECTION = auto()
    TRACEBACK = auto()
    MESSAGE = auto()
    PATH = auto()
    NAME = auto()


@dataclass(frozen=True)
class Clue:
    source: ClueSource
    path: str
    lines: Set[int]  # Empty for the file as a whole.
    weight: float  # 1 is worth as much as having the best match of the report's words.
    reason: str  # A sentence for the maintainer.

    def within(self, span: range) -> list[int]:
        return [line for line in span if line in self.lines]
