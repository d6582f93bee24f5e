"""Cuts source into one section for each definition, in any language and without parsing it.

Parsing every candidate would take seconds. `bot.search.symbols` names the few that are shown.
"""

import re
from dataclasses import dataclass

from bot.search.locations import source_lines

_MAX_LINES = 80
_DEFINITION = re.compile(
    r"\s*+"
    r"(?>(?:(?:export|default|async|static|public|private|protected|abstract|pub(?:\(\w+\))?) )*)"
    r"(?:(?:def|class|function\*?|fn|struct|func(?: \([^)]*+\))?) ([\w$]++)"
    r"|[\w$.]++ ?[:=] ?function ([\w$]++)"
    r"|(?:(?:const|let|var) )?(?>(?:[\w$]++\.)*)([\w$]++) ?[:=] ?(?:async )?"
    r"(?:function\b|(?:\([^()]*+\)|\w++) ?=>)"
    r"|(?:[gs]et )?(?!(?:if|for|while|switch|catch|with|function|return)\b)"
    r"([\w$]++) ?\([^()]*+\)(?:: [^{]++| )?\{$)"
)


@dataclass(frozen=True, eq=False)
class Section:
    path: str
    start_line: int
    lines: tuple[str, ...]
    name: str  # Of the definition that it is, or continues. Empty above the first.
    defines: bool  # It begins with the definition's own line.

    @property
    def span(self) -> range:
        return range(self.start_line, self.start_line + len(self.lines))


def sections(path: str, text: str) -> list[Section]:
    lines = source_lines(text)
    starts = [(0, "", False)]
    for index, line in enumerate(lines):
        if found := _DEFINITION.match(line[:200]):
            starts.append((index, found[found.lastindex or 0], True))
        elif index - starts[-1][0] == _MAX_LINES:
            starts.append((index, starts[-1][1], False))
    ends = [*(start[0] for start in starts[1:]), len(lines)]
    return [
        Section(path, start + 1, tuple(lines[start:end]), name, defines)
        for (start, name, defines), end in zip(starts, ends, strict=True)
        if start < end
    ]
