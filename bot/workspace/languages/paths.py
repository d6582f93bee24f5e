"""Finds the repository's file behind a path that some tool has printed."""

import posixpath
import re
from collections.abc import Collection

from bot.workspace.checkout import REPO
from bot.workspace.tree import Tree


class Locator:
    def __init__(self, tree: Tree, added: Collection[str], test_path: str) -> None:
        self._files = {*tree.paths, *added}
        self._test_folder = posixpath.dirname(test_path)
        # Go names a file by its module's path, and not by its folder.
        manifests = tree.read_many(p for p in tree.paths if posixpath.basename(p) == "go.mod")
        self._go_modules = {
            f"{module[1]}/": posixpath.dirname(path)
            for path, text in manifests.items()
            if (module := re.search(r'^module\s+"?([^\s"]+)', text, re.MULTILINE))
        }

    def find(self, printed: str) -> str | None:
        """A relative path may start at the test's folder, or at any folder above it."""
        candidates = [printed.removeprefix(f"{REPO}/")]
        for module, folder in self._go_modules.items():
            if printed.startswith(module):
                candidates.append(posixpath.join(folder, printed.removeprefix(module)))
        parts = self._test_folder.split("/")
        above = [posixpath.join(*parts[:depth], printed) for depth in range(len(parts), 0, -1)]
        paths = map(posixpath.normpath, [*above, *candidates])
        return next((path for path in paths if path in self._files), None)
