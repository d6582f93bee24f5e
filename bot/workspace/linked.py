"""What a commit only points at: its submodules, and its files in Git LFS."""

import hashlib
import posixpath
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from bot.support.files import is_plain_path
from bot.workspace import room
from bot.workspace.bare import BareRepository
from bot.workspace.git import GitError, git
from bot.workspace.origin import Origin
from bot.workspace.tree import Tree

_DEEPEST = 5
_POINTER = re.compile(r"version https://git-lfs\.github\.com/spec/v1\n.*?oid sha256:(\w{64})", re.S)
_POINTER_BYTES = 1024


@dataclass(frozen=True)
class Submodule:
    path: str
    commit: str
    store: Path | None  # The bare repository that has the commit. None if it can't be had.


@dataclass(frozen=True)
class LargeFile:
    path: str
    digest: str
    content: Path | None  # None if it can't be had.


@dataclass(frozen=True)
class LinkedContent:
    submodules: Sequence[Submodule] = ()  # Each comes before those inside it.
    large_files: Sequence[LargeFile] = ()

    def put_in(self, checkout: Path) -> None:
        """Nothing may have run in `checkout` yet."""
        for submodule in self.submodules:
            if submodule.store and (folder := _unlinked(checkout, submodule.path)):
                # A repository of its own, so that `git submodule update` has nothing to do.
                git(folder, "init", "--quiet", "--template=")
                Origin("", str(submodule.store)).fetch(folder, "--depth=1", refs=[submodule.commit])
                git(folder, "checkout", "--quiet", "--detach", submodule.commit)
        for file in self.large_files:
            if file.content and (pointer := _unlinked(checkout, file.path)):
                shutil.copyfile(file.content, pointer)


@dataclass
class LinkResolver:
    """Serves one job. Access is tried anew in each, since a repository can turn private."""

    origin: Origin
    stores: Path  # Apart from the mirror's objects, all of which a sandbox can read.
    lock: Callable[[], AbstractContextManager[None]]
    used: dict[Path, BareRepository] = field(default_factory=dict)
    _known: dict[tuple[str, str], Path | None] = field(default_factory=dict)

    def resolve(self, tree: Tree) -> LinkedContent:
        found = list(self._walk(tree, self.origin, "", _DEEPEST))
        return LinkedContent(
            [each for each in found if isinstance(each, Submodule)],
            [each for each in found if isinstance(each, LargeFile)],
        )

    def _walk(
        self, tree: Tree, origin: Origin, above: str, depth: int
    ) -> Iterator[Submodule | LargeFile]:
        for path, digest in _pointers(tree):
            yield LargeFile(above + path, digest, origin.large_file(digest))
        declared = self._declared(tree) if tree.submodules else {}
        for path, commit in tree.submodules.items():
            if path not in declared:
                continue  # A clone that was committed by mistake. Git leaves it empty too.
            source = origin.submodule(path, *declared[path]) if depth else None
            store = self._stored(source, commit) if source else None
            yield Submodule(above + path, commit, store)
            if source and store:
                yield from self._walk(Tree(store, commit), source, f"{above}{path}/", depth - 1)

    def _declared(self, tree: Tree) -> dict[str, tuple[str, str]]:
        """Each submodule's name and URL, by its path."""
        text = (tree.read(".gitmodules") or "").encode()
        arguments = ["config", "--no-includes", "--file", "-", "--null", "--list"]
        listing = git(self.stores.parent, *arguments, stdin=text, allow=(0, 1, 128))
        values = dict(row.partition("\n")[::2] for row in listing.decode().split("\0"))
        names = [
            found[1] for key in values if (found := re.fullmatch(r"submodule\.(.+)\.path", key))
        ]
        return {
            posixpath.normpath(values[f"submodule.{name}.path"]): (
                name,
                values.get(f"submodule.{name}.url", ""),
            )
            for name in names
        }

    def _stored(self, source: Origin, commit: str) -> Path | None:
        store = self.stores / hashlib.sha256(source.url.encode(errors="replace")).hexdigest()[:24]
        with self.lock():
            if (source.url, commit) not in self._known:
                bare = self.used.setdefault(store, BareRepository(store))
                try:
                    bare.update(partial(_fetch, source, commit, store))
                except GitError:
                    # It is out of bounds only if the disk has room and its host still answers.
                    room.require(self.stores.parent)
                    self.origin.check_access(self.stores.parent)
                    self._known[source.url, commit] = None
                else:
                    self._known[source.url, commit] = store
            return self._known[source.url, commit]


def _fetch(source: Origin, commit: str, store: Path) -> None:
    pin = f"refs/pins/{commit}"
    if git(store, "for-each-ref", pin):
        source.check_access(store)
    else:
        source.fetch(store, "--depth=1", refs=[f"{commit}:{pin}"])


def _pointers(tree: Tree) -> Iterator[tuple[str, str]]:
    rules = tree.read_many(path for path in tree.paths if path.endswith(".gitattributes"))
    if any("filter=lfs" in text for text in rules.values()):
        small = tree.read_many(path for path in tree.paths if tree.size(path) < _POINTER_BYTES)
        yield from ((path, m[1]) for path, text in small.items() if (m := _POINTER.match(text)))


def _unlinked(checkout: Path, path: str) -> Path | None:
    """The place of `path`, if it exists and no link leads to it."""
    place = checkout.resolve() / path
    return place if is_plain_path(path) and place.exists() and place.resolve() == place else None
