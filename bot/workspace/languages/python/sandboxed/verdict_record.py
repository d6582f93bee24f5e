"""Writes what each test did to a file of JSON lines, whichever runner runs it."""

from __future__ import annotations

import atexit
import json
import os
import sys
import traceback
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import Any, Callable, Iterator

import verdict_stand_ins
from verdict_trace import OUT, Tracer, repository_path, watch_new_threads

CHILD_FLAG = "VERDICT_TRACE_CHILD"  # Holds the id of the test that is running.
_NO_LINES = "VERDICT_NO_LINES" in os.environ
_MAX_FRAMES = 200
_KEY = Path("/verdict/signing/key")
_HERE = str(Path(__file__).parent)

if not _NO_LINES:
    watch_new_threads()


class _RecordWriter:
    """It keeps its own hold on each function that it calls, since a test may patch any module."""

    def __init__(self) -> None:
        self._open, self._write, self._close = os.open, os.write, os.close
        self._flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
        self._process, self._dumps = os.getpid, json.dumps
        self._sign: Callable[[bytes], bytes] | None = None
        self._counts: dict[int, int] = {}  # A runner may fork.
        self._is_closed = self._is_nested = False

    def take_key(self) -> None:
        """Before any test loads. With none, this is a runner that a test has started."""
        import hmac

        try:
            key = _KEY.read_bytes()
        except FileNotFoundError:
            self._is_nested = self._sign is None
            return
        _KEY.unlink()
        self._sign = partial(hmac.digest, key, digest="sha256")
        if _KEY.with_name("pass-on").exists():  # To a later runner of the same command.
            atexit.register(_KEY.write_bytes, key)
        atexit.register(self.close)

    def emit(self, **record: Any) -> None:
        """Only the recorder's own calls are signed."""
        line = self._dumps(record).encode()
        if not sys._getframe(1).f_code.co_filename.startswith(_HERE):
            self._append(line)
        elif self._sign:
            for text in (line, b'{"closes": true}') if self._is_closed else (line,):
                self._counts[self._process()] = count = self._counts.get(self._process(), 0) + 1
                numbered = b"%d %d %b" % (self._process(), count, text)
                self._append(b"%b %b" % (self._sign(numbered).hex().encode(), numbered))
        elif not self._is_nested:
            self._append(line)

    def close(self, failures: int | None = None) -> None:
        """Say that the runner has finished, with the number of failures that it counted."""
        self.emit(closes=True, failures=failures)
        self._is_closed = True

    def _append(self, line: bytes) -> None:
        file = self._open(f"{OUT}/records.jsonl", self._flags)
        self._write(file, line + b"\n")
        self._close(file)


_writer = _RecordWriter()
take_key, emit, close = _writer.take_key, _writer.emit, _writer.close


@contextmanager
def observe(test_id: str, test_file: str | None) -> Iterator[None]:
    """Record the lines and stand-ins of the test that runs inside the block."""
    if _NO_LINES:
        yield
        return
    replaced: set[tuple[str, str]] = set()
    verdict_stand_ins.watch_patches(replaced)
    os.environ[CHILD_FLAG] = test_id
    tracer = Tracer(test_file)
    tracer.start()
    try:
        yield
    finally:
        lines = tracer.stop()
        os.environ.pop(CHILD_FLAG, None)
        replaced |= verdict_stand_ins.replaced(test_file or "")
        emit(id=test_id, lines=lines, replaced=sorted(replaced))


def describe(error: BaseException, stack: TracebackType | None) -> dict[str, Any]:
    try:
        message = str(error)
    except Exception:
        message = ""
    frames = [
        {"function": name, "places": [[repository_path(file) or file, line or 0]]}
        for frame, line in traceback.walk_tb(stack)
        for name, file in [(frame.f_code.co_name, frame.f_code.co_filename)]
        if not file.startswith(_HERE)
    ]
    # The end of a long stack is where it failed. Its start is the test.
    del frames[_MAX_FRAMES // 2 : -_MAX_FRAMES // 2]
    return {"kind": type(error).__name__, "message": message[:10_000], "frames": frames}
