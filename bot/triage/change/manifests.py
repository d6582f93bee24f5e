"""Whether an edit to a file that an install reads could change what the product does. Pure."""

import configparser
import json
import re
import tomllib
from collections.abc import Iterator

_DESCRIBES = (
    "version|description|authors?|maintainers|contributors|keywords|classifiers|categories"
    "|licen[cs]e|readme|urls?|homepage|repository|documentation|bugs|funding"
)
_CHECKERS = "ruff|mypy|pyright|black|isort|flake8|pylint|codespell|coverage|towncrier|bumpversion"
# By their keys, joined with slashes. Any other setting may matter.
_IDLE_SETTING = re.compile(
    rf"(?:(?:project|tool/poetry|(?:workspace/)?package|metadata|packages/)/)?(?:{_DESCRIBES})(?:/|$)"
    rf"|(?:tool/)?(?:{_CHECKERS})\b|scripts/(?:test|lint|format)\b"
)
_FOR_DEVELOPMENT = re.compile(
    r"(^|/)tox\.ini$|(^|[/_.-])(dev|tests?|lint|docs?)([/_.-][^/]*)?\.txt$"
)
_OWN_VERSION = re.compile(
    r"""^[ \t]*(?:__version__|version)[ \t]*=[ \t]*["']\d[\w.+-]*["'],?[ \t]*$""",
    re.MULTILINE | re.IGNORECASE,
)


def is_idle_edit(path: str, old: str, new: str) -> bool:
    """True if it changes only the project's own version, its description or its tools."""
    if _FOR_DEVELOPMENT.search(path):
        return True
    if path.endswith(".py"):
        return _OWN_VERSION.sub("", old) == _OWN_VERSION.sub("", new)
    try:
        before, after = (dict(_settings(_parsed(path, text))) for text in (old, new))
    except (ValueError, RecursionError, configparser.Error):
        return False
    return before == after


def _parsed(path: str, text: str) -> object:
    if path.endswith(".json"):
        return json.loads(text)
    if path.endswith(".cfg"):
        (sections := configparser.RawConfigParser()).read_string(text)
        return {name: dict(section) for name, section in sections.items()}
    if path.endswith((".toml", "uv.lock", "Cargo.lock")):
        return tomllib.loads(text)
    raise ValueError(path)


def _settings(value: object, key: str = "") -> Iterator[tuple[str, object]]:
    """Those that may matter."""
    if _IDLE_SETTING.match(key):
        return
    if key == "package" and isinstance(value, list):
        yield key, [_without_own_version(entry) for entry in value]
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield from _settings(inner, f"{key}/{name}" if key else name)
    else:
        yield key, value


def _without_own_version(locked: object) -> object:
    """A lockfile lists the project's own packages too, with no source or a local one."""
    if not isinstance(locked, dict):
        return locked
    source = locked.get("source", {})
    is_own = isinstance(source, dict) and source.keys() <= {"editable", "virtual"}
    return {**locked, "version": None} if is_own else locked
