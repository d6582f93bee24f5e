"""Reads the lines that ran from an LCOV file or a Go cover profile."""

import re
from collections import defaultdict
from collections.abc import Iterator

from bot.workspace import layout
from bot.workspace.languages.custom.paths import Locator
from bot.workspace.results import Lines

_GO_BLOCK = re.compile(r"^(.+):(\d{1,7})\.\d+,(\d{1,7})\.\d+ \d+ [1-9]", re.MULTILINE)
_LCOV_LINE = re.compile(r"^DA:(\d{1,7}),[1-9]", re.MULTILINE)
_LONGEST_BLOCK = 1000  # The test could have written the file.


def read_lines(text: str, locator: Locator) -> Lines | None:
    """None if the text is in neither format."""
    if text.startswith("mode:"):
        ran = _go_lines(text)
    elif re.search("^SF:", text, re.MULTILINE):
        ran = _lcov_lines(text)
    else:
        return None
    printed: defaultdict[str, set[int]] = defaultdict(set)
    for name, line in ran:
        printed[name].add(line)
    found = ((locator.find(name), lines) for name, lines in printed.items())
    return {path: frozenset(lines) for path, lines in found if path and layout.is_production(path)}


def _go_lines(text: str) -> Iterator[tuple[str, int]]:
    for name, first, last in _GO_BLOCK.findall(text):
        yield from ((name, line) for line in range(int(first), int(last) + 1)[:_LONGEST_BLOCK])


def _lcov_lines(text: str) -> Iterator[tuple[str, int]]:
    for section in re.split("^SF:", text, flags=re.MULTILINE)[1:]:
        name = section.partition("\n")[0].strip()
        yield from ((name, int(line)) for line in _LCOV_LINE.findall(section))
