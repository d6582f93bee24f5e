"""Watches a running plan, and stops it before it evaluates text, starts a process or reaches out.

This keeps such things out of tests that people paste. The security boundary is the sandbox.
"""

from __future__ import annotations

import os
import re
import signal
import sys
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import Any, Iterable, Iterator

PLAN = "<plan>"
_PROCESS = re.compile(r"subprocess\.Popen|pty\.spawn|os\.(system|exec|(posix_)?spawn|fork(pty)?)")
_NETWORK = re.compile(r"socket\.(bind|connect|getaddrinfo|gethostbyname|sendto)")
_FILES = re.compile(
    r"open|shutil\.rmtree|sqlite3\.connect|os\.(chmod|(sym)?link|mkdir|remove|rename|rmdir|truncate)"
)
_TOKEN = re.compile(r"\w+")


class Stopped(BaseException):
    pass


class Overdue(BaseException):
    pass


class Guard:
    def __init__(self, job: dict[str, Any], texts: Iterable[str]) -> None:
        self._job = job
        self._texts = [text for text in texts if text.strip()]
        self._folder = f"{Path.cwd()}/"
        self._notes: dict[str, Any] | None = None
        self._reported = False
        self._compiled = ""
        sys.addaudithook(self._audit)

    @contextmanager
    def watching(self, notes: dict[str, Any], reported: bool) -> Iterator[None]:
        """Add to `notes` what the block does. `reported` lets the project's own code go ahead."""
        signal.signal(signal.SIGALRM, _overdue)
        signal.setitimer(signal.ITIMER_REAL, self._job["step_seconds"], 0.5)
        self._notes, self._reported = notes, reported
        try:
            yield
        except Overdue:
            notes["timed_out"] = True
        except Stopped:
            pass
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            self._notes = None

    def stop(self, reason: str) -> None:
        if self._notes is not None:
            self._notes["refused"] = reason
        raise Stopped

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self._notes is None:
            return
        if event == "compile":
            source = arguments[0]
            self._compiled = (
                source.decode(errors="replace") if isinstance(source, bytes) else source
            )
        elif event == "exec":
            self._exec(getattr(arguments[0], "co_filename", PLAN))
        elif _PROCESS.fullmatch(event):
            self._hazard("starts a process")
        elif event == "pickle.find_class" and any("\n" in text for text in self._texts):
            self._hazard("evaluates text as code")
        elif _NETWORK.fullmatch(event) and not _is_importing():
            self.stop(self._job["network"])
        elif _FILES.fullmatch(event):
            self._file(event, arguments)

    def _exec(self, filename: str) -> None:
        source, self._compiled = self._compiled, ""
        if filename == PLAN:
            return
        if os.path.isfile(filename):  # noqa: PTH113
            if os.path.abspath(filename).startswith(self._folder):  # noqa: PTH100
                self.stop("it runs a file from the issue")
        elif self._is_from_plan(source):
            self._hazard("evaluates text as code")

    def _is_from_plan(self, source: object) -> bool:
        """Libraries generate code all the time. It matters when the plan's text goes into it."""
        if not isinstance(source, str):  # A syntax tree, which may have been made from any text.
            return any("(" in text for text in self._texts)
        tokens = set(_TOKEN.findall(source))
        for text in self._texts:
            if text.isidentifier() and source.strip() != text:
                continue  # The name of a field or a symbol.
            own = set(_TOKEN.findall(text))
            if (own and own <= tokens) or (tokens and source.strip() in text):
                return not _is_generated_by_standard_library()
        return False

    def _hazard(self, what: str) -> None:
        if _is_importing() or self._notes is None:
            return
        repository = f"{self._job['repository']}/"
        if not (self._reported and any(name.startswith(repository) for name, _ in _stack())):
            self.stop(f"it {what}")
        self._notes["hazard"] = what

    def _file(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self._notes is None or not isinstance(arguments[0], (str, bytes, os.PathLike)):
            return
        if arguments[0] == ":memory:":
            return
        path = os.path.abspath(os.fsdecode(arguments[0]))  # noqa: PTH100
        if path.startswith(self._folder):
            writes = event != "open" or arguments[2] & (os.O_WRONLY | os.O_RDWR)
            self._notes["writes"] = self._notes.get("writes") or bool(writes)
        elif any(_names(text, path) for text in self._texts) and not _is_importing():
            self.stop("it names a file outside its own folder")


def _names(text: str, path: str) -> bool:
    rest = text.lstrip("./~")
    return text.startswith(("/", "~", "..")) and (rest in path if rest else path.count("/") < 3)


def _overdue(number: int, frame: FrameType | None) -> None:
    raise Overdue


def _stack() -> Iterator[tuple[str, str]]:
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield frame.f_code.co_filename, frame.f_code.co_name
        frame = frame.f_back


def _is_importing() -> bool:
    return any(function == "_find_and_load" for _, function in _stack())


def _is_generated_by_standard_library() -> bool:
    """These two check that what they are given are names."""
    return any(
        function == "namedtuple" or name.endswith("/dataclasses.py") for name, function in _stack()
    )
