"""Reads the lines that ran from an LCOV file or a Go cover profile."""

import re
from collections import defaultdict

from bot.workspace import layout
from bot.workspace.languages.paths import Locator
from bot.workspace.results import Lines

_GO_BLOCK = re.compile(r"^((.+):(\d{1,7})\.\d+,(\d{1,7})\.\d+) \d+ ([1-9]\d{0,18})", re.MULTILINE)
_LCOV_LINE = re.compile(r"^DA:(\d{1,7}),[1-9]", re.MULTILINE)
_LONGEST_BLOCK = 1000  # The test could have written the file.


def read_lines(text: str, locator: Locator, start_up: str = "") -> Lines | None:
    """None if the text is in neither format. What the Go profile `start_up` counts is left out."""
    printed: defaultdict[str, set[int]] = defaultdict(set)
    if re.match(r"mode:.*\n.", text):  # After a panic, a profile has only this heading.
        before = {block: int(count) for block, *_, count in _GO_BLOCK.findall(start_up)}
        for block, name, first, last, count in _GO_BLOCK.findall(text):
            if int(count) > before.get(block, 0):
                printed[name].update(range(int(first), int(last) + 1)[:_LONGEST_BLOCK])
    elif sections := re.split("^SF:", text, flags=re.MULTILINE)[1:]:
        for section in sections:
            if ran := _LCOV_LINE.findall(section):
                printed[section.partition("\n")[0].strip()].update(map(int, ran))
    else:
        return None
    found = ((locator.find(name), lines) for name, lines in printed.items())
    return {path: frozenset(lines) for path, lines in found if path and layout.is_production(path)}
