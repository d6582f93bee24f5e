"""The model's tools for reading trusted code. The docstrings are what the model is told."""

from collections import Counter
from fnmatch import fnmatch
from typing import Literal

from bot.search.locations import source_lines
from bot.search.symbols import outline
from bot.workspace.bench import Bench
from bot.workspace.checkout import REPO
from bot.workspace.git import GitError
from bot.workspace.layout import is_production

_MAX_MATCHES = 50
_MAX_LINES = 250
_LINE_LENGTH = 220


class ToolError(Exception):
    """The call can't be done. The message tells the model what to do instead."""


class Browsing:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._tree = bench.tree

    def search(self, pattern: str, path: str = "") -> str:
        """Search the repository's files, production code first.

        Args:
            pattern: A Perl-style regular expression. Start it with (?i) to ignore case.
            path: Only in this file or folder, or in paths that match this glob.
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
        rows = [f"{m.path}:{m.line}: {m.text.strip()[:_LINE_LENGTH]}" for m in found[:_MAX_MATCHES]]
        if rest := Counter(match.path for match in found[_MAX_MATCHES:]):
            counts = ", ".join(f"{name} ({count})" for name, count in rest.most_common(15))
            rows.append(f"[{rest.total()} more, in {len(rest)} files: {counts}]")
        return "\n".join(rows) or "No match."

    def read(self, path: str, start: int = 1, end: int | None = None) -> str:
        """Read a file with line numbers, 250 lines at most, or list a folder ("" for the root)."""
        path = tidy(path)
        if not path or path in self._tree.folders:
            return self._listing(path)
        lines = source_lines(self._text(path))
        start = max(start, 1)
        last = min(end or len(lines), len(lines), start + _MAX_LINES - 1)
        if start > last:
            raise ToolError(f"No such lines: `{path}` has {len(lines)}.")
        rows = [f"{n} {lines[n - 1][:_LINE_LENGTH]}" for n in range(start, last + 1)]
        return "\n".join([f"{path}, lines {start}-{last} of {len(lines)}", *rows])

    def outline(self, path: str) -> str:
        """List the classes and functions of a Python, JavaScript or TypeScript file, with lines."""
        path = tidy(path)
        symbols = outline(path, self._text(path))
        rows = (f"{symbol.start_line}-{symbol.end_line} {symbol.name}" for symbol in symbols)
        return "\n".join(rows) or "No definitions found. Use `read` or `search`."

    def history(
        self,
        kind: Literal["log", "blame", "pickaxe", "show"],
        path: str = "",
        text: str = "",
        start: int = 1,
        end: int | None = None,
    ) -> str:
        """Ask git about the default branch's past.

        Args:
            kind: log: the newest commits. blame: who last changed lines `start` to `end`.
                pickaxe: commits that added or removed `text`. show: the commit named by `text`.
            path: Limits any of them to a file or folder. Needed for blame.
            text: For pickaxe and show.
            start: For blame.
            end: For blame.
        """
        log = ["log", "--max-count=20", "--date=short", "--format=%h %ad %s"]
        arguments = {
            "log": log,
            "blame": ["blame", "--date=short", f"-L{start},{end or '+40'}"],
            "pickaxe": [*log, f"-S{text}"],
            "show": ["show", "--format=%h %ad%n%B", "--end-of-options", text or "HEAD"],
        }[kind]
        # In the sandbox, because these arguments may be the words.
        done = self._bench.run(["git", *arguments, "--", tidy(path) or "."])
        return done.output or "Nothing found."

    def _text(self, path: str) -> str:
        text = self._tree.read(path)
        if text is not None:
            return text
        if path in self._tree:
            raise ToolError(f"`{path}` is binary or too large to read.")
        name = path.rpartition("/")[2]
        alike = [other for other in self._tree.paths if other.rpartition("/")[2] == name][:5]
        hint = f"Did you mean {', '.join(alike)}?" if alike else "For others, use `run_command`."
        raise ToolError(f"`{path}` is not a tracked file of the repository. {hint}")

    def _listing(self, folder: str) -> str:
        prefix = f"{folder}/" if folder else ""
        inside = (path.removeprefix(prefix) for path in self._tree.paths if path.startswith(prefix))
        return "  ".join(dict.fromkeys("".join(path.partition("/")[:2]) for path in inside))


def tidy(path: str) -> str:
    """A path as the repository lists it."""
    return path.removeprefix(REPO).removeprefix("./").strip("/").removesuffix(".")
