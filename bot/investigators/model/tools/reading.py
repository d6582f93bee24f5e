"""Tools that read the trusted commit. They need nothing installed."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatch

from bot.investigators.model.tools.results import PAGE_CHARACTERS, ToolError, tidy
from bot.search.locations import source_lines
from bot.search.symbols import outline
from bot.workspace.git import GitError
from bot.workspace.layout import is_production
from bot.workspace.tree import Match, Tree

_MAX_MATCHES = 50
_MAX_CONTEXT = 40
_LINE_LENGTH = 300


class ReadingTools:
    def __init__(self, tree: Tree, written: Mapping[str, str]) -> None:
        """`written` holds the model's own files, as they are at each moment."""
        self._tree = tree
        self._written = written
        self.tools = (self.search, self.read, self.outline)

    def search(self, pattern: str, path: str = "", context: int = 0) -> str:
        """Search the repository's files, production code first.

        Args:
            pattern: A Perl-style regular expression. Start it with (?i) to ignore case.
            path: Only in this file or folder, or in paths that match this glob.
            context: Lines to show before and after each match, up to 40. It can save a `read`.
        """
        try:
            found = self._tree.search(pattern, regex=True)
        except GitError as error:
            raise ToolError(f"{error}. Escape the characters that are meant literally.") from None
        scope = tidy(path)
        found = [
            m
            for m in found
            if f"{m.path}/".startswith(f"{scope}/") or fnmatch(m.path, scope or "*")
        ]
        found.sort(key=lambda match: not is_production(match.path))
        rows = _fitting(self._matches(found[:_MAX_MATCHES], min(context, _MAX_CONTEXT)))
        if rest := Counter(match.path for match in found[len(rows) :]):
            counts = ", ".join(f"{name} ({count})" for name, count in rest.most_common(15))
            rows.append(
                f"[{rest.total()} more, in {len(rest)} files, most in: {counts}. "
                "To see them, narrow `path` or `pattern`.]"
            )
        return "\n".join(filter(None, rows)) or "No match."

    def read(self, path: str, start: int = 1, end: int | None = None) -> str:
        """Read a file with line numbers, about 400 lines at once, or list a folder ("": root)."""
        path = tidy(path)
        if not path or path in self._tree.folders:
            return listing(self._tree, path)
        return page(path, self._text(path), start, end)

    def outline(self, path: str) -> str:
        """List the classes and functions of a Python, JavaScript or TypeScript file, with lines."""
        path = tidy(path)
        symbols = outline(path, self._text(path))
        rows = (f"{symbol.start_line}-{symbol.end_line} {symbol.name}" for symbol in symbols)
        return "\n".join(rows) or "No definitions found. Use `read` or `search`."

    def _matches(self, found: Sequence[Match], context: int) -> Iterator[str]:
        texts = self._tree.read_many({match.path for match in found}) if context > 0 else {}
        shown: dict[str, int] = {}  # The last line so far, of each file.
        for match in found:
            if len(match.text) <= _LINE_LENGTH and (text := texts.get(match.path)):
                start = max(match.line - context, shown.get(match.path, 0) + 1)
                end = shown[match.path] = min(match.line + context, len(text.splitlines()))
                yield page(match.path, text, start, end) if start <= end else ""
            else:
                yield f"{match.path}:{match.line}: {_shortened(match.text.strip(), _LINE_LENGTH)}"

    def _text(self, path: str) -> str:
        text = self._written[path] if path in self._written else self._tree.read(path)
        if text is not None:
            return text
        if path in self._tree:
            raise ToolError(f"`{path}` is binary or too large to read.")
        name = path.rpartition("/")[2]
        alike = [other for other in self._tree.paths if other.rpartition("/")[2] == name][:5]
        hint = f"Did you mean {', '.join(alike)}?" if alike else "For others, use `run_command`."
        raise ToolError(f"`{path}` is not a tracked file of the repository. {hint}")


def page(
    path: str, text: str, start: int = 1, end: int | None = None, *, room: int = PAGE_CHARACTERS
) -> str:
    """Whole numbered lines, and how to read on if they did not all fit."""
    lines = source_lines(text)
    start, end = max(start, 1), min(end or len(lines), len(lines))
    if start > end:
        raise ToolError(f"No such lines: `{path}` has {len(lines)}.")
    # Prose often has a paragraph to a line, so only what looks generated is shortened.
    width = room if start == end else min(room, 5 * _LINE_LENGTH)
    rows = _fitting((f"{n} {_shortened(lines[n - 1], width)}" for n in range(start, end + 1)), room)
    last = start + len(rows) - 1
    if last < end:
        rows.append(f'[Cut after line {last}. Read on with read(path="{path}", start={last + 1}).]')
    return "\n".join([f"{path}, lines {start}-{last} of {len(lines)}", *rows])


def listing(tree: Tree, folder: str) -> str:
    prefix = f"{folder}/" if folder else ""
    inside = (path.removeprefix(prefix) for path in tree.paths if path.startswith(prefix))
    return "  ".join(dict.fromkeys("".join(path.partition("/")[:2]) for path in inside))


def _fitting(rows: Iterator[str], room: int = PAGE_CHARACTERS) -> list[str]:
    """The first row, and as many more as there is room for."""
    kept: list[str] = []
    for row in rows:
        if (room := room - len(row) - 1) < 0 and kept:
            break
        kept.append(row)
    return kept


def _shortened(line: str, width: int) -> str:
    if len(line) <= width:
        return line
    advice = "use `run_command`" if width >= PAGE_CHARACTERS else "`read` this line alone"
    return f"{line[:width]} [For {len(line) - width} more characters, {advice}.]"
