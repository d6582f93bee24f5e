"""What an install or a build did to a checkout: the files that it read, and those that it made.

Reads show in access times. Each file's is set to zero, and the kernel moves it on the next read.
"""

import os
import posixpath
import subprocess
import time
from collections.abc import Collection, Iterable
from pathlib import Path

from bot.support.files import entries
from bot.workspace.tree import Tree

# Older than anything that is put over it, so that no cache takes a changed file for the old one.
_AGE_SECONDS = 3600
TAGS = ".git/packed-refs"  # Whatever reads this may have taken its version from a tag.


class ReadWatch:
    """Make it before anything runs in `repo`."""

    def __init__(self, repo: Path, tree: Tree) -> None:
        self._repo = repo
        self._paths, self._folders = {*tree.paths, TAGS}, tree.folders | {".git"}
        self._written = int(time.time()) - _AGE_SECONDS
        for _, entry in entries(repo, tree.folders):
            os.utime(entry, (0, self._written), follow_symlinks=False)
        self._known = dict.fromkeys(tree.paths, self._written * 10**9)

    def take(self) -> set[str]:
        """The tracked files that were read, written or removed since the last call."""
        touched, left = set(), {}
        for path, entry in entries(self._repo, self._folders):
            if path in self._paths:
                status = entry.stat(follow_symlinks=False)
                left[path] = status.st_mtime_ns
                if status.st_atime_ns or status.st_mtime_ns != self._known.get(path):
                    touched.add(path)
                    os.utime(entry, ns=(0, status.st_mtime_ns), follow_symlinks=False)
        touched |= self._known.keys() - left.keys()
        self._known = left
        return touched


def shows_reads(folder: Path) -> bool:
    """False on a file system that keeps no access times."""
    marker = folder / "read"
    marker.write_text("?")
    os.utime(marker, (0, 1))
    marker.read_text()
    return marker.stat().st_atime > 0


def listing(repo: Path) -> set[str]:
    """Every path below `repo`, but for git's own."""
    command = ["find", ".", "-path", "./.git", "-prune", "-o", "-print0"]
    found = subprocess.run(command, cwd=repo, capture_output=True).stdout
    return {os.fsdecode(path[2:]) for path in found.split(b"\0") if path[2:]}


def outermost(paths: Collection[str]) -> list[str]:
    return sorted(path for path in paths if posixpath.dirname(path) not in paths)


def would_read(reads: Collection[str], old: Tree, changed: Iterable[str]) -> bool:
    """Whether commands that read `reads` in `old` would meet any of the changed files.

    A new file counts if one like it was read nearby, since a pattern may have chosen that one.
    """
    kinds = {(posixpath.dirname(path), posixpath.splitext(path)[1]) for path in reads}
    for path in changed:
        if path in reads:
            return True
        if path not in old:
            own = folder = posixpath.dirname(path)
            while folder and folder not in old.folders:
                folder = posixpath.dirname(folder)
            ending = posixpath.splitext(path)[1]
            near = (place for place, suffix in kinds if suffix == ending)
            if any(folder in (p, posixpath.dirname(p) if own != folder else p) for p in near):
                return True
    return False
