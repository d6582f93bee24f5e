"""The demo's example project: a small Python library with releases, and bugs old and new."""

from pathlib import Path

from tests.support.repos import Repo

_PYPROJECT = """\
[project]
name = "durations"
version = "1.0.0"
description = "Read and write lengths of time."

[build-system]
requires = ["flit_core>=3.9,<4"]
build-backend = "flit_core.buildapi"
"""

_INIT = '''\
"""Read and write lengths of time."""

from durations.reading import parse
from durations.writing import humanize

__all__ = ["humanize", "parse"]
'''

_READING = '''\
import re

SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
PART = re.compile(r"(\\d+)([a-zA-Z])")


def parse(text):
    """Return the number of seconds in a text such as "1h30m"."""
    parts = PART.findall(text)
    if not parts:
        raise ValueError(f"not a duration: {text!r}")
    return sum(int(count) * SECONDS[unit] for count, unit in parts)
'''

_WRITING = '''\
UNITS = [("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1)]


def humanize(seconds):
    """Return a number of seconds in words."""
    words = []
    for name, size in UNITS:
        count, seconds = divmod(seconds, size)
        if count:
            words.append(f"{count} {name}" + ("s" if count > 1 else ""))
    return ", ".join(words) or "0 seconds"
'''

_TESTS = """\
from durations import humanize, parse


def test_parse():
    assert parse("2h") == 7200


def test_humanize():
    assert humanize(120) == "2 minutes"
"""

_JOIN_WITH_AND = """\
    last = words.pop()
    return f"{', '.join(words)} and {last}" if words else last
"""


def build(path: Path) -> Repo:
    """Make the repository at `path`."""
    repo = Repo(path)

    def edit(message: str, name: str, old: str, new: str, tag: str | None = None) -> None:
        repo.commit({name: (path / name).read_text().replace(old, new)}, message, tag=tag)

    def release(old: str, new: str) -> None:
        edit(f"Release {new}", "pyproject.toml", f'"{old}"', f'"{new}"', tag=f"v{new}")

    files = {
        "pyproject.toml": _PYPROJECT,
        "src/durations/__init__.py": _INIT,
        "src/durations/reading.py": _READING,
        "src/durations/writing.py": _WRITING,
        "tests/test_durations.py": _TESTS,
    }
    repo.commit(files, "Read and write durations", tag="v1.0.0")
    repo.commit({"README.md": "# durations\n\nRead and write lengths of time.\n"}, "Add a README")
    edit("Accept units in capitals", "src/durations/reading.py", "[unit]", "[unit.lower()]")
    release("1.0.0", "1.1.0")
    edit(
        'Put "and" before the last part',
        "src/durations/writing.py",
        '    return ", ".join(words) or "0 seconds"\n',
        _JOIN_WITH_AND,
    )
    edit("Say how to install", "README.md", "time.\n", "time.\n\n    pip install durations\n")
    release("1.1.0", "1.2.0")
    return repo
