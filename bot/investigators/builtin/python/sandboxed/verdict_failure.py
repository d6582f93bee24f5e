"""Describes an exception: where it came from, and whether a `raise` statement made it."""

from __future__ import annotations

import dis
import linecache
import traceback
from typing import Any, Iterator

_MAX_FRAMES = 200
_MAX_WRAPPED = 10


def describe(error: BaseException, repository: str) -> dict[str, Any]:
    return {
        "failure": _failure(error, repository),
        "explicit": _is_explicit(error),
        "wrapped": [_failure(inner, repository) for inner in _members(error)][:_MAX_WRAPPED],
    }


def _members(group: BaseException) -> Iterator[BaseException]:
    is_group = any(kind.__name__ == "BaseExceptionGroup" for kind in type(group).__mro__)
    for inner in getattr(group, "exceptions", ()) if is_group else ():
        yield inner
        yield from _members(inner)


def _failure(error: BaseException, repository: str) -> dict[str, Any]:
    prefix = f"{repository}/"
    stack = [
        (frame, line or 0)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if "/verdict_" not in frame.f_code.co_filename
    ]
    try:
        message = str(error)
    except Exception:
        message = ""
    frames = [
        {
            "path": _path(frame.f_code.co_filename, prefix),
            "line": line,
            "function": frame.f_code.co_name,
        }
        for frame, line in stack
    ]
    del frames[_MAX_FRAMES // 2 : -_MAX_FRAMES // 2]
    return {"kind": type(error).__name__, "message": message[:2000], "frames": frames}


def _path(filename: str, prefix: str) -> str:
    if filename.startswith(prefix):
        return filename[len(prefix) :]
    return filename if filename.startswith(("/", "<")) else f"<{filename}>"  # Compiled code.


def _is_explicit(error: BaseException) -> bool:
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if last is None:
        return False
    code = last.tb_frame.f_code
    is_assert = linecache.getline(code.co_filename, last.tb_lineno).lstrip().startswith("assert")
    return dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS" and not is_assert
