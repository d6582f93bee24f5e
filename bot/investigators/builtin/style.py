"""Gives a written test the quotes, semicolons and indentation of the tests beside it."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence

from bot.investigators.builtin.language import PlanLanguage
from bot.investigators.builtin.statement import CodePart
from bot.investigators.builtin.variants import Edit, spliced
from bot.workspace import layout
from bot.workspace.tree import Tree

_MAX_NEIGHBOURS = 5
_WIDTH = 88
_MAX_ROUNDS = 6  # Each breaks the lines that are still too long, one bracket deeper.
_SIMPLE_TEXT = re.compile(r"([a-z]?)(['\"])([^'\"]*)\2")
# Without its semicolon, a line would run on into one that starts in these ways.
_NEEDLESS_SEMICOLON = re.compile(r";$(?!\s*[(\[`+/-])", re.MULTILINE)


def neighbours(path: str, tree: Tree) -> list[str]:
    """The texts of the tests that are closest to `path`."""
    ending = posixpath.splitext(path)[1]
    tests = [other for other in tree.paths if other.endswith(ending) and layout.is_test(other)]

    def closeness(other: str) -> tuple[int, bool]:
        return len(posixpath.commonpath([path, other])), layout.holds_tests(other)

    closest = sorted(tests, key=closeness, reverse=True)[:_MAX_NEIGHBOURS]
    return list(tree.read_many(closest).values())


def restyled(text: str, path: str, tree: Tree, language: PlanLanguage) -> str:
    model = "\n".join(neighbours(path, tree))
    own = _indentation(text) or "  "
    for _ in range(_MAX_ROUNDS):
        text = spliced(text, _line_breaks(text, language.parts(text), own))
    quote = "'" if model.count("'") > model.replace('"""', "").count('"') else '"'
    text = requoted(text, language.parts(text), quote)
    if model.count(";\n") * 2 < model.count(")\n"):
        text = _NEEDLESS_SEMICOLON.sub("", text)
    unit = _indentation(model) or own
    return re.sub(rf"(?m)^(?:{own})+", lambda found: unit * (len(found[0]) // len(own)), text)


def requoted(text: str, parts: Sequence[CodePart], quote: str) -> str:
    """With `quote` round each text that holds no quotation mark. No part moves."""
    literals = (part for part in parts if part.kind in ("text", "template"))
    found = (_SIMPLE_TEXT.fullmatch(text, part.start, part.end) for part in literals)
    return spliced(text, ((m.span(), f"{m[1]}{quote}{m[3]}{quote}") for m in found if m))


def _indentation(text: str) -> str | None:
    """That of the lines which follow an opening line with none."""
    units = Counter(re.findall(r"(?m)^\S.*[:{]\n+(\t| {2,4})\S", text))
    return next((str(unit) for unit, _ in units.most_common(1)), None)


def _line_breaks(text: str, parts: Sequence[CodePart], unit: str) -> list[Edit]:
    """For each line that is too long, its widest list with an item on each line."""
    edits: dict[int, Edit] = {}
    lists = (part for part in parts if part.items and part.kind in ("list", "mapping", "call"))
    for part in sorted(lists, key=lambda part: part.items[0][0] - part.items[-1][1]):
        start, end = part.items[0][0], part.items[-1][1]
        line_start = text.rfind("\n", 0, start) + 1
        line = text[line_start : text.find("\n", start)]
        if len(line) > _WIDTH and "\n" not in text[start : part.end] and line_start not in edits:
            margin = line[: len(line) - len(line.lstrip())]
            items = "".join(f"{margin}{unit}{text[a:b]},\n" for a, b in part.items)
            padding = text[start - 1] == " "
            edits[line_start] = (start - padding, end + padding), f"\n{items}{margin}"
    return list(edits.values())
