"""The tool that asks git about the past."""

from collections.abc import Callable, Sequence
from typing import Literal

from bot.investigators.model.tools.results import tidy
from bot.workspace.sandbox.protocol import Completed

_COMMITS = 20


class HistoryTools:
    def __init__(self, run: Callable[[Sequence[str]], Completed]) -> None:
        """`run` must use the sandbox, since git's arguments may be the issue's words.

        It needs a checkout, but nothing installed in it.
        """
        self._run = run
        self.tools = (self.history,)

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
            start: The first line for blame, or the first commit to list, counting from the newest.
            end: For blame. Without it, 40 lines are shown.
        """
        # Not git's `--skip`, which also counts the commits that the pickaxe leaves out.
        log = ["log", f"--max-count={start + _COMMITS}", "--date=short", "--format=%h %ad %s"]
        arguments = {
            "log": log,
            "blame": ["blame", "--date=short", f"-L{start},{end or '+40'}"],
            "pickaxe": [*log, f"-S{text}"],
            "show": ["show", "--format=%h %ad%n%B", "--end-of-options", text or "HEAD"],
        }[kind]
        output = self._run(["git", *arguments, "--", tidy(path) or "."]).output
        if kind in ("log", "pickaxe"):
            rows = output.splitlines()[max(start - 1, 0) :]
            if rows[_COMMITS:]:
                rows[_COMMITS:] = [f"[Cut here. Read on with start={start + _COMMITS}.]"]
            output = "\n".join(rows)
        return output or "Nothing found."
