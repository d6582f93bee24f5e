"""Notices which of the project's functions and classes a test replaces."""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any, Iterator

from verdict_trace import repository_path


def _home(value: object) -> str | None:
    """The repository file that defines a function, class or module."""
    try:
        if isinstance(value, type):
            value = sys.modules.get(value.__module__)
        if isinstance(value, ModuleType):
            return repository_path(vars(value).get("__file__") or "<none>")
        function: Any = getattr(value, "fget", None) or getattr(value, "__func__", value)
        return repository_path(function.__code__.co_filename)
    except Exception:  # Proxies and lazy objects raise anything at all.
        return None


def _attributes(test_file: str) -> Iterator[tuple[str, str, object]]:
    """Each attribute of the project's loaded modules, and of the classes that they define."""
    for module in list(sys.modules.values()):
        path = _home(module) if type(module) is ModuleType else None
        if path and path != test_file:
            for name, value in list(vars(module).items()):
                yield path, name, value
                if issubclass(type(value), type) and _home(value) == path:
                    yield from ((path, key, member) for key, member in list(vars(value).items()))


def replaced(test_file: str) -> set[tuple[str, str]]:
    """What is a mock or the test's own function right now, as a path and a name."""
    found = set()
    for path, name, value in _attributes(test_file):
        kind = type(value)
        is_mock = kind.__module__ in ("unittest.mock", "mock.mock") and "Mock" in kind.__name__
        if is_mock or (kind is type(replaced) and _home(value) == test_file):
            found.add((path, name))
    return found


def watch_patches(found: set[tuple[str, str]]) -> None:
    """Add to `found` what `mock.patch` replaces, which it puts back before the test ends."""
    patch: Any = getattr(sys.modules.get("unittest.mock"), "_patch", None)
    if patch is None:
        return
    enter = getattr(patch.__enter__, "unwatched", patch.__enter__)

    def watched(self: Any) -> Any:
        result = enter(self)
        path = _home(getattr(self, "temp_original", None))
        if path:
            found.add((path, self.attribute))
        return result

    watched.unwatched = enter  # type: ignore[attr-defined]
    patch.__enter__ = watched
