"""Version numbers of runtimes, as people and version files write them."""

import re

Numbers = tuple[int, ...]

_LAST_WITH_MINOR_SERIES = 3


def numbers_in(text: str) -> Numbers:
    found = re.search(r"\d{1,4}(\.\d{1,4})*", text)
    return tuple(map(int, found[0].split("."))) if found else ()


def series(numbers: Numbers) -> Numbers:
    """What its patch releases share: Python 3.12 and Go 1.22, but Node 22 and PostgreSQL 16."""
    return numbers[: 2 if numbers and numbers[0] <= _LAST_WITH_MINOR_SERIES else 1]
