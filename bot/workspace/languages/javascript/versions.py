"""Versions of Node and of npm packages."""

import re

import nodesemver

Version = tuple[int, ...]


def parse(text: str) -> Version:
    """The first version in `text`, with as many parts as it gives. Empty if there is none."""
    found = re.search(r"\d+(\.\d+){0,2}", text)
    return tuple(map(int, found[0].split("."))) if found else ()


def satisfies(version: Version, wanted: str) -> bool:
    """A range without a number, such as `lts/*`, admits every version."""
    return not parse(wanted) or nodesemver.satisfies(".".join(map(str, version)), wanted)
