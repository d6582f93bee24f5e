"""Describes an exception: where it came from, and whether the project saw it coming."""

from __future__ import annotations

import dis
import gc
import inspect
import linecache
import traceback
import types
from typing import Any

_MAX_FRAMES = 200
_DOCUMENTED_DEPTH = 4
# An annotation, and the values that plainly fit it.
_ACCEPTED: dict[str, tuple[type, ...]] = {
    "str": (str,),
    "bytes": (bytes, bytearray),
    "int": (int,),
    "float": (int, float),
    "list": (list, tuple),
    "dict": (dict,),
}
_PLAIN = (str, bytes, int, float, list, dict, type(None))


def describe(error: BaseException, repository: str) -> dict[str, Any]:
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
    explicit = _is_explicit(error)
    own = [frame for frame, _ in stack if frame.f_code.co_filename.startswith(prefix)]
    return {
        "failure": {"kind": type(error).__name__, "message": message[:2000], "frames": frames},
        "explicit": explicit,
        "meant": _why_meant(own, type(error).__name__, explicit) if own else None,
    }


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


def _why_meant(frames: list[types.FrameType], kind: str, explicit: bool) -> str | None:
    """What the function that the plan called says of its own arguments and errors."""
    code = frames[0].f_code
    holders = (item for item in gc.get_referrers(code) if isinstance(item, types.FunctionType))
    function = next(holders, None)
    if function is None:
        return None
    if explicit and len(frames) <= _DOCUMENTED_DEPTH and kind in (function.__doc__ or ""):
        return f"The documentation of `{code.co_name}` says that it raises `{kind}`."
    stored = {i.argval for i in dis.get_instructions(code) if i.opname.startswith("STORE_")}
    for name, parameter in inspect.signature(function, follow_wrapped=False).parameters.items():
        if name in stored or parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        wanted = _annotation(parameter.annotation)
        value = frames[0].f_locals.get(name, parameter.default)
        is_given = value is not parameter.default and type(value) in _PLAIN
        if is_given and wanted in _ACCEPTED and not isinstance(value, _ACCEPTED[wanted]):
            return (
                f"`{code.co_name}` declares `{name}` as `{wanted}`, "
                f"and the report passes `{type(value).__name__}`."
            )
    return None


def _annotation(annotation: object) -> str:
    if isinstance(annotation, str):
        return "" if "|" in annotation else annotation.partition("[")[0].lower()
    return str(getattr(getattr(annotation, "__origin__", annotation), "__name__", ""))
