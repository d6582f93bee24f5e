"""Describes a call into the project: its arguments, and whether they fit their annotations."""

from __future__ import annotations

import collections.abc
import inspect
import numbers
import types
import typing
from contextlib import suppress
from typing import Any

_ABSTRACT = [
    *(getattr(collections.abc, name) for name in ("Mapping", "Sequence", "Set", "Collection")),
    *(getattr(collections.abc, name) for name in ("Iterator", "Iterable", "Callable", "Hashable")),
    *(numbers.Integral, numbers.Real, numbers.Number),
]
# A type checker takes these in place of the annotated class.
_PROMOTED: dict[object, Any] = {
    int: numbers.Integral,
    float: numbers.Real,
    complex: numbers.Complex,
    bytes: (bytes, bytearray, memoryview),
}
_UNIONS = (typing.Union, getattr(types, "UnionType", typing.Union))


def describe_call(
    callee: Any, given: dict[str, tuple[Any, str]], repository: str
) -> dict[str, Any] | None:
    """`given` maps a position or a keyword to the value and its source. None: not the project's."""
    function = inspect.unwrap(_function_behind(callee))
    code = getattr(function, "__code__", None)
    if code is None or not code.co_filename.startswith(f"{repository}/"):
        return None
    names = _parameter_names(callee, given)
    arguments = [
        {
            "parameter": names.get(key, key),
            "kinds": _kinds(value),
            "source": source,
            "misfit": _misfit(function, names.get(key, ""), value),
        }
        for key, (value, source) in given.items()
    ]
    return {
        "name": getattr(callee, "__name__", code.co_name),
        "path": code.co_filename[len(repository) + 1 :],
        "line": code.co_firstlineno,
        "arguments": arguments,
    }


def _function_behind(callee: Any) -> Any:
    if isinstance(callee, type):
        initialiser = callee.__init__  # type: ignore[misc]
        return initialiser if hasattr(initialiser, "__code__") else callee.__new__
    return (
        callee if hasattr(callee, "__code__") or hasattr(callee, "__wrapped__") else callee.__call__
    )


def _parameter_names(callee: Any, given: dict[str, tuple[Any, str]]) -> dict[str, str]:
    """For each key of `given`, its parameter. Those that a `*` or `**` gathers have none."""
    with suppress(TypeError, ValueError):
        positions = [key for key in given if key.isdigit()]
        keywords = {key: key for key in given if not key.isdigit()}
        bound = inspect.signature(callee).bind_partial(*positions, **keywords)
        return {key: name for name, key in bound.arguments.items() if isinstance(key, str)}
    return {}


def _kinds(value: object) -> list[str]:
    own = [kind for kind in type(value).__mro__ if kind is not object]
    abstract = [kind for kind in _ABSTRACT if isinstance(value, kind)]
    return list(dict.fromkeys(kind.__name__ for kind in own + abstract))


def _misfit(function: Any, name: str, value: object) -> str | None:
    """The annotation, if the value certainly goes against it. Any doubt means that it fits."""
    with suppress(Exception):
        parameter = inspect.signature(function).parameters[name]
        written = parameter.annotation
        if written is parameter.empty or value is parameter.default:
            return None
        holder = types.SimpleNamespace(__annotations__={name: written})
        # A module may import these names for its type checker alone.
        known = {**vars(typing), **vars(collections.abc), **function.__globals__}
        if not _fits(value, typing.get_type_hints(holder, known)[name]):
            return written if isinstance(written, str) else inspect.formatannotation(written)
    return None


def _fits(value: object, hint: Any) -> bool:
    origin = typing.get_origin(hint)
    if origin in _UNIONS:
        return any(_fits(value, choice) for choice in typing.get_args(hint))
    if getattr(origin, "_name", None) == "Literal":
        return value in typing.get_args(hint)
    kind = origin or hint
    if not isinstance(kind, type) or kind.__module__ in ("typing", "typing_extensions"):
        return True
    if typing.Protocol in kind.__bases__:
        return True
    return isinstance(value, dict if hasattr(kind, "__total__") else _PROMOTED.get(kind, kind))
