"""Reads a unified diff as data."""

import re
from collections import defaultdict
from dataclasses import dataclass

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")


@dataclass(frozen=True)
class Hunk:
    old: range  # Line numbers.
    new: range


def hunks(diff: str) -> dict[str, list[Hunk]]:
    """Each file's hunks, by its new path."""
    found = defaultdict(list)
    path = previous = ""
    for line in diff.split("\n"):
        if line.startswith("+++ ") and previous.startswith("--- "):
            path = line[4:].removeprefix("b/").rstrip("\t")
        elif header := _HUNK.match(line):
            old, old_count, new, new_count = (int(number or 1) for number in header.groups())
            found[path].append(Hunk(range(old, old + old_count), range(new, new + new_count)))
        previous = line
    return dict(found)
