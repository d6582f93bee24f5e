"""The repository's releases, and the one that the reporter named."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from packaging.version import InvalidVersion, Version

from bot.workspace.mirror import Tag

_TAG = re.compile(r"(?P<family>.*?)v?(?P<version>\d+(?:\.\d+)+(?:[-.+]?[a-z][\w.]*)?)", re.I)


@dataclass(frozen=True)
class Release:
    name: str
    commit: str
    version: Version


def parse_version(text: str) -> Version | None:
    try:
        return Version(text)
    except InvalidVersion:
        return None


def releases(tags: Iterable[Tag], names: Sequence[str]) -> list[Release]:
    """The tags that are versions of the package known by `names`, highest first.

    A monorepo tags each package apart (`core@1.2.0`), and versions compare only within one.
    """
    found = []
    for tag in tags:
        parts = _TAG.fullmatch(tag.name)
        if parts and (version := parse_version(parts["version"])):
            family = _plain(parts["family"]).rstrip("@-/")
            found.append((family, Release(tag.name, tag.commit, version)))
    counts = Counter(family for family, _ in found)
    own = [name for name in map(_plain, names) if name in counts]
    plain = {"", "release", "rel", "version"} & counts.keys()
    wanted = set(own[:1]) | plain or {family for family, _ in counts.most_common(1)}
    kept = [release for family, release in found if family in wanted]
    return sorted(kept, key=lambda release: release.version, reverse=True)


def _plain(name: str) -> str:
    """A package is imported as `a_b` and published as `a-b`."""
    return name.lower().replace("_", "-")
