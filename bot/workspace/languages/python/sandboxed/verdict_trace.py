"""Records which of the repository's lines a test runs.

Like all files in this folder, it runs on the interpreter of the project under test (3.8 and up),
with the standard library alone.
"""

from __future__ import annotations

import os
import sys
import threading
from contextlib import suppress
from functools import lru_cache
from types import CodeType, FrameType
from typing import Any

REPO = "/work/repo/"
OUT = "/work/out"
ENV = f"{sys.prefix}/"  # A project's own install command may put it inside the repository.
# Tracing a line costs far more than running it. By this many, a function has shown its paths.
_LINES_PER_FUNCTION = 20_000


def is_in_repository(path: str) -> bool:
    return path.startswith(REPO) and not path.startswith(ENV)


@lru_cache(maxsize=None)
def repository_path(filename: str) -> str | None:
    if filename.startswith("<"):
        return None
    if filename.startswith(ENV):
        with suppress(OSError):  # The survey has made each installed copy a link to its source.
            filename = os.readlink(filename)
    path = os.path.normpath(os.path.join(REPO, filename))  # noqa: PTH118
    return path[len(REPO) :] if is_in_repository(path) else None


_running: list[Tracer] = []


def watch_new_threads() -> None:
    """A thread can only be watched from its start, and a fixture's may serve many tests."""
    threading.settrace(_in_thread)


def _in_thread(frame: FrameType, event: str, argument: Any) -> Any:
    return next((tracer._call(frame, event, argument) for tracer in _running[-1:]), None)


class Tracer:
    """Counts lines that run below a function of `test_file`, and not as part of an import."""

    def __init__(self, test_file: str | None) -> None:
        self._test_file = test_file
        self._inside = 0 if test_file else 1
        self._importing = 0
        self._paths: dict[str, str | None] = {}
        self._lines: dict[str, set[int]] = {}
        self._budgets: dict[CodeType, int] = {}

    def start(self) -> None:
        _running.append(self)
        watch_new_threads()
        sys.settrace(self._call)

    def stop(self) -> dict[str, list[int]]:
        sys.settrace(None)
        _running.clear()
        return self.take()

    def take(self) -> dict[str, list[int]]:
        """The lines that have run since the last call. Other threads may be adding to them."""
        found = [(name, [*lines]) for name, lines in [*self._lines.items()]]
        self._lines.update((name, set()) for name, _ in found)
        self._budgets.update(dict.fromkeys([*self._budgets], _LINES_PER_FUNCTION))
        return {self._paths[name] or "": sorted(lines) for name, lines in found if lines}

    def _call(self, frame: FrameType, event: str, argument: Any) -> Any:
        code = frame.f_code
        name = code.co_filename
        if name not in self._paths:
            self._paths[name] = repository_path(name)
        if code.co_name == "_find_and_load":
            self._importing += 1
            frame.f_trace_lines = False
            return self._in_import
        path = self._paths[name]
        if path is None or self._importing:
            return None
        if path == self._test_file:
            self._inside += 1
            frame.f_trace_lines = False
            return self._in_test
        if not self._inside or self._budgets.setdefault(code, _LINES_PER_FUNCTION) <= 0:
            return None
        self._lines.setdefault(name, set())
        return self._in_project

    def _in_import(self, frame: FrameType, event: str, argument: Any) -> Any:
        self._importing -= event == "return"
        return self._in_import

    def _in_test(self, frame: FrameType, event: str, argument: Any) -> Any:
        self._inside -= event == "return"
        return self._in_test

    def _in_project(self, frame: FrameType, event: str, argument: Any) -> Any:
        code = frame.f_code
        if event == "line":
            self._lines[code.co_filename].add(frame.f_lineno)
            self._budgets[code] -= 1
            frame.f_trace_lines = self._budgets[code] > 0
        return self._in_project
