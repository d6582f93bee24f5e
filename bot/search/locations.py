"""Places in the trusted code. Every excerpt in a report is cut from the file here."""

import difflib

from bot.search.symbols import enclosing, outline
from bot.workspace.tree import Tree
from report_formats.model import Location

_EXCERPT_LINES = 14
_LINE_LENGTH = 200
_LONGEST_FUNCTION = 150  # Lines. What is longer is a class or a module's wrapper: no one place.


def source_lines(text: str) -> list[str]:
    """Split as git and compilers count lines. `str.splitlines` also splits at a form feed."""
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")]


def locate(tree: Tree, path: str, start: int, end: int, reason: str) -> Location | None:
    """The lines `start` to `end` of `path`, or None if there are no such lines."""
    text = tree.read(path)
    if text is None or not 1 <= start <= end <= len(lines := source_lines(text)):
        return None
    symbol = enclosing(outline(path, text), (start + end) // 2)
    shown = lines[start - 1 : min(end, start + _EXCERPT_LINES - 1)]
    return Location(
        path=path,
        start_line=start,
        end_line=end,
        symbol=symbol.name if symbol else None,
        reason=reason,
        excerpt="\n".join(line[:_LINE_LENGTH] for line in shown),
    )


def around(tree: Tree, path: str, line: int, reason: str) -> Location | None:
    """`line` with a little of its function on either side."""
    symbol = enclosing(outline(path, tree.read(path) or ""), line)
    first, last = (symbol.start_line, symbol.end_line) if symbol else (line, line)
    return locate(tree, path, max(first, line - 5), min(last, line + 3), reason)


def function_lines(tree: Tree, place: Location) -> range:
    """The lines of `place`, widened to the function that holds them."""
    symbols = outline(place.path, tree.read(place.path) or "")
    symbol = enclosing(symbols, (place.start_line + place.end_line) // 2)
    if symbol is None or symbol.end_line - symbol.start_line > _LONGEST_FUNCTION:
        return range(place.start_line, place.end_line + 1)
    return range(min(place.start_line, symbol.start_line), max(place.end_line, symbol.end_line) + 1)


def follow_lines(old: str, new: str) -> dict[int, int]:
    """Where each line of `old` is in `new`, if it is still there. Indentation doesn't count."""
    before, after = ([line.strip() for line in source_lines(text)] for text in (old, new))
    if before == after:
        return {line: line for line in range(1, len(before) + 1)}
    blocks = difflib.SequenceMatcher(None, before, after).get_matching_blocks()
    return {a + n: b + n for a, b, size in blocks for n in range(1, size + 1)}


def resolve(tree: Tree, quoted: str) -> str | None:
    """The repository's file that a path from someone else's machine most plausibly means."""
    parts = quoted.replace("\\", "/").split("/")
    shares = {}
    for path in [path for path in tree.paths if path.endswith(parts[-1])]:
        pairs = zip(reversed(path.split("/")), reversed(parts), strict=False)
        alike = [own == other for own, other in pairs]
        # A shared file name alone is chance, unless that is all there is of either path.
        if all(alike[:2]):
            shares[path] = [*alike, False].index(False)
    longest = max(shares.values(), default=0)
    best = [path for path, share in shares.items() if share == longest]
    return best[0] if len(best) == 1 else None
