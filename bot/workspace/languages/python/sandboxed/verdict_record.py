"""Writes what each test did to a file of JSON lines, whichever runner runs it."""

from __future__ import annotations

import json
import os
import traceback
from contextlib import contextmanager
from pathlib import Path
from types import TracebackType
from typing import Any, Iterator

import verdict_stand_ins
from verdict_trace import OUT, Tracer, repository_path, watch_new_threads

CHILD_FLAG = "VERDICT_TRACE_CHILD"  # Holds the id of the test that is running.
_NO_LINES = "VERDICT_NO_LINES" in os.environ
_MAX_FRAMES = 200
_HERE = str(Path(__file__).parent)

if not _NO_LINES:
    watch_new_threads()


def emit(**record: Any) -> None:
    # A raw descriptor, since a test may have left `open` patched.
    file = os.open(f"{OUT}/records.jsonl", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.write(file, f"{json.dumps(record)}\n".encode())
    os.close(file)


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
