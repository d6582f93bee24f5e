"""Finds the project's modules that a test file mocks whole.

This is read from the file's text, since runners hoist such calls and keep no public list of them.
"""

import posixpath
import re
from collections.abc import Iterator

from bot.workspace.languages.javascript.packages import Packages
from bot.workspace.layout import is_production
from bot.workspace.tree import Tree

_MOCK_CALL = re.compile(
    r"\b(?:(?:vi|vitest|jest)\s*\.\s*(?:mock|doMock|setMock|unstable_mockModule)|mock\.module)"
    r"""\s*(?:<[^(]*>)?\(\s*(?:(?:import|require\.resolve)\(\s*)?["'`]([^"'`]+)"""
)
_EXTENSION = re.compile(r"(/index)?(\.[cm]?[jt]sx?)?$")
_ALIAS = re.compile(r"^(@/|~/|#/?|(?=src/))")


def mocked_modules(text: str, test_path: str, tree: Tree, packages: Packages) -> list[str]:
    """Each as "path:*"."""
    found = (_resolve(name, test_path, tree, packages) for name in _MOCK_CALL.findall(text))
    return [f"{path}:*" for paths in found for path in paths if is_production(path)]


def _resolve(name: str, test_path: str, tree: Tree, packages: Packages) -> Iterator[str]:
    owner = packages.owner(test_path)
    if name.startswith("."):
        targets = [posixpath.normpath(posixpath.join(posixpath.dirname(test_path), name))]
    elif alias := _ALIAS.match(name):
        targets = [owner.path(f"{folder}/{name[alias.end() :]}") for folder in (".", "src")]
    else:
        targets = []
    for package in packages.all:
        entry_points = package.entry_points(tree, "esm")
        entry = package.name if (package.folder or ".") in targets else name
        if entry in entry_points:
            yield entry_points[entry]
    # TypeScript imports "./a.js" for a.ts, and CommonJS leaves the ending out.
    stems = {_EXTENSION.sub("", target) for target in targets}
    yield from (path for path in tree.paths if _EXTENSION.sub("", path) in stems)
