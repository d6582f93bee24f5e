"""The files of one trusted commit, read from the mirror and never from a checkout."""

import io
import posixpath
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from bot.support.text import decode
from bot.workspace.git import git

if TYPE_CHECKING:
    from bot.workspace.linked import LinkedContent, LinkResolver

_MAX_FILE_BYTES = 4 << 20


@dataclass(frozen=True)
class Match:
    path: str
    line: int
    text: str


class Tree:
    def __init__(self, git_dir: Path, commit: str, links: "LinkResolver | None" = None) -> None:
        self.commit = commit
        self._links = links
        self._git_dir = git_dir
        self.kept_in = git_dir  # A place for what is worked out from the repository's files.
        self._blobs: dict[str, tuple[str, int, str]] = {}  # Path to name, size and mode.
        self._texts: dict[str, str | None] = {}  # By blob, for the files that were read one by one.
        self.submodules: dict[str, str] = {}  # Path to pinned commit. Their files are not listed.
        for entry in git(git_dir, "ls-tree", "-r", "-z", "--long", commit).split(b"\0")[:-1]:
            details, _, path = entry.decode(errors="replace").partition("\t")
            mode, kind, name, size = details.split()
            if kind == "blob" and size.isdigit():  # A damaged repository has blobs of no size.
                self._blobs[path] = (name, int(size), mode)
            elif kind == "commit":
                self.submodules[path] = name
        self.paths: Sequence[str] = tuple(self._blobs)

    def __contains__(self, path: str) -> bool:
        return path in self._blobs

    def blob(self, path: str) -> str:
        """A name for the file's content."""
        return self._blobs[path][0]

    def size(self, path: str) -> int:
        return self._blobs[path][1]

    def below(self, folder: str) -> "Tree":
        """A view for reading one folder's files by their paths within it."""
        if not folder:
            return self
        view, start = copy(self), len(folder) + 1
        vars(view).pop("folders", None)
        view._blobs = {p[start:]: b for p, b in self._blobs.items() if p.startswith(f"{folder}/")}
        view.paths = tuple(view._blobs)
        pins = self.submodules.items()
        view.submodules = {p[start:]: commit for p, commit in pins if p.startswith(f"{folder}/")}
        return view

    @cached_property
    def folders(self) -> frozenset[str]:
        direct = {path.rpartition("/")[0] for path in (*self.paths, *self.submodules)}
        above = {str(parent) for folder in direct for parent in PurePosixPath(folder).parents}
        return frozenset(direct | above) - {"", "."}

    @cached_property
    def linked(self) -> "LinkedContent":
        """Its submodules and LFS files, fetched if need be. The mirror must have been synced."""
        assert self._links
        return self._links.resolve(self)

    def differences(self, other: "Tree") -> list[str]:
        """The paths that were added, removed or changed between the two."""
        mine, theirs = self._blobs, other._blobs
        return [path for path in mine | theirs if mine.get(path) != theirs.get(path)]

    def removed_paths(self) -> set[str]:
        """Every path that this commit or an ancestor deleted or renamed away."""
        options = ["--format=", "--name-only", "-z", "--no-renames", "--diff-filter=D"]
        listing = git(self._git_dir, "log", *options, self.commit, "--", seconds=20)
        return set(listing.decode(errors="replace").split("\0")) - {""}

    def past_changes(self, path: str) -> str:
        """The diffs of all the commits that changed one of this tree's files."""
        options = ["--format=", "--unified=0", "--follow", self.commit, "--", f":(literal){path}"]
        return git(self._git_dir, "log", *options, seconds=20).decode(errors="replace")

    def read(self, path: str) -> str | None:
        """A file's text. None if it is missing, binary or very large."""
        if path not in self:
            return None
        if (blob := self.blob(path)) not in self._texts:
            self._texts[blob] = self.read_many([path]).get(path)
        return self._texts[blob]

    def is_utf8(self, path: str) -> bool:
        """Whether writing back what `read` gives would leave the file's bytes as they are."""
        text = self.read(path)
        stored = git(self._git_dir, "cat-file", "blob", self._blobs[path][0])
        return text is not None and text.encode() == stored

    def read_many(self, paths: Iterable[str]) -> dict[str, str]:
        """Like `read`, with one git process for all the files."""
        wanted = [p for p in paths if p in self._blobs and self._blobs[p][1] <= _MAX_FILE_BYTES]
        if not wanted:
            return {}
        request = "".join(f"{self._blobs[path][0]}\n" for path in wanted).encode()
        answer = io.BytesIO(git(self._git_dir, "cat-file", "--batch", stdin=request))
        texts = {}
        for path in wanted:
            answer.readline()
            if (text := _decode(answer.read(self._blobs[path][1]))) is not None:
                texts[path] = text
            answer.readline()
        return texts

    def search(
        self, pattern: str, *, regex: bool = False, ignore_case: bool = False
    ) -> list[Match]:
        """Lines that hold `pattern`, or any line of it. Raises `GitError` for a bad regex."""
        lines = [line for line in pattern.replace("\0", "").splitlines() if line.strip()]
        if not lines:
            return []
        options = ["-z", "-n", "-I", "-P" if regex else "-F", *(["-i"] if ignore_case else [])]
        # The pattern is untrusted, so it travels as input and never as an argument.
        patterns = "\n".join(lines).encode(errors="replace")
        arguments = ["grep", *options, "-f", "-", self.commit]
        found = git(self._git_dir, *arguments, stdin=patterns, allow=(0, 1), seconds=30)
        rows = (line.split("\0", 2) for line in found.decode(errors="replace").split("\n"))
        return [Match(row[0].partition(":")[2], int(row[1]), row[2]) for row in rows if row[2:]]


def folders_from(folder: str) -> list[str]:
    """The folder, then each above it."""
    return [folder, *folders_from(posixpath.dirname(folder))] if folder.strip("/") else [""]


def _decode(data: bytes) -> str | None:
    if b"\0" in data[:8000] and not data.startswith((b"\xff\xfe", b"\xfe\xff")):
        return None
    return decoded[0] if (decoded := decode(data)) else None
