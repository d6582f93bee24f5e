"""One reason to look at a place."""

from dataclasses import dataclass
from enum import Enum, auto


class Source(Enum):
    """Where a clue comes from. Of each source, a place counts only its strongest clue."""

    STACK = auto()
    COVERAGE = auto()
    BISECTION = auto()
    TRACEBACK = auto()
    MESSAGE = auto()
    PATH = auto()
    NAME = auto()


@dataclass(frozen=True)
class Clue:
    source: Source
    path: str
    line: int | None  # None: the file as a whole.
    weight: float  # 1 is worth as much as having the best match of the report's words.
    reason: str  # A sentence for the maintainer.
