"""Reads `go.mod` and `go.work`."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from bot.workspace.tree import Tree
from bot.workspace.versions import Numbers, numbers_in


@dataclass(frozen=True)
class GoModule:
    folder: str
    path: str  # By which it is imported.
    requires: Mapping[str, str]


def modules_of(tree: Tree, folder: str) -> list[GoModule]:
    """The members of the workspace in `folder`, or else the module there."""
    texts = tree.read_many(
        posixpath.join(each, "go.mod") for each in _used(tree, folder) or [folder]
    )
    return [
        GoModule(
            posixpath.dirname(manifest),
            name[0],
            {words[0]: words[-1] for words in _directives(text, "require")},
        )
        for manifest, text in texts.items()
        for name in _directives(text, "module")
    ]


def version_in(tree: Tree, folder: str, directive: str) -> Numbers:
    """The highest that the project's `go` or `toolchain` lines name."""
    manifests = [posixpath.join(module.folder, "go.mod") for module in modules_of(tree, folder)]
    texts = tree.read_many([posixpath.join(folder, "go.work"), *manifests]).values()
    named = (words[0] for text in texts for words in _directives(text, directive))
    return max(map(numbers_in, named), default=())


def is_left_out(tree: Tree, folder: str) -> bool:
    """Whether the nearest `go.work` does not use this module. Go then refuses to build it."""
    places = (_plain(str(each)) for each in (folder, *PurePosixPath(folder).parents))
    nearest = next((each for each in places if posixpath.join(each, "go.work") in tree), folder)
    return nearest != folder and folder not in _used(tree, nearest)


def is_vendored(tree: Tree, folder: str) -> bool:
    """A workspace ignores a `vendor` folder that was made for a single module."""
    listed = tree.read(posixpath.join(folder, "vendor/modules.txt"))
    return listed is not None and listed.startswith("## workspace") == bool(_used(tree, folder))


def _used(tree: Tree, folder: str) -> list[str]:
    text = tree.read(posixpath.join(folder, "go.work")) or ""
    return [_plain(posixpath.join(folder, words[0])) for words in _directives(text, "use")]


def _plain(folder: str) -> str:
    return "" if (normal := posixpath.normpath(folder)) == "." else normal


def _directives(text: str, verb: str) -> Iterator[list[str]]:
    """The words of each, whether it stands alone or in a block."""
    bare = re.sub(r"//.*|[\"`]", "", text)
    for block, line in re.findall(rf"^[ \t]*{verb}\b[ \t]*(?:\(([^)]*)\)|(.*))", bare, re.M):
        yield from filter(None, map(str.split, (block or line).splitlines()))
