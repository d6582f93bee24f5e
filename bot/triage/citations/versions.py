"""The code that citations are checked against: the reporter's version, and the base."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from bot.search.likely.sources import read_sources
from bot.search.locations import locate
from bot.workspace.tree import Tree
from report_formats.model import Claim, ClaimStatus, Location


class CodeVersion:
    def __init__(self, tree: Tree, name: str, *, is_base: bool) -> None:
        self.tree = tree
        self.name = name  # To follow "at".
        self._commit = None if is_base else tree.commit
        self._texts: dict[str, str] = {}

    @cached_property
    def sources(self) -> Mapping[str, str]:
        return read_sources(self.tree)

    @cached_property
    def _by_name(self) -> Mapping[str, list[str]]:
        paths = defaultdict(list)
        for path in self.tree.paths:
            paths[path.rpartition("/")[2]].append(path)
        return paths

    def ending_in(self, partial: str) -> list[str]:
        if partial in self.tree:
            return [partial]
        namesakes = self._by_name.get(partial.rpartition("/")[2], [])
        return [path for path in namesakes if path.endswith(f"/{partial}")]

    def text(self, path: str) -> str:
        if path not in self._texts:
            self._texts[path] = self.tree.read(path) or ""
        return self._texts[path]

    def place(self, path: str, first: int, last: int | None = None) -> list[Location]:
        """The place as a list, which is empty if there are no such lines."""
        found = locate(self.tree, path, first, last or first, "")
        return [found.model_copy(update={"commit": self._commit})] if found else []


@dataclass(frozen=True)
class CodeVersions:
    """The reporter's version first, where it is known and is not the base."""

    all: tuple[CodeVersion, ...]
    # The report is about a version that isn't here, so what is missing may well be in that one.
    is_elsewhere: bool
    is_exact: bool  # The first is known to be the one that the reporter read.

    def __iter__(self) -> Iterator[CodeVersion]:
        return iter(self.all)

    @property
    def base(self) -> CodeVersion:
        return self.all[-1]

    @property
    def names(self) -> str:
        return " or ".join(version.name for version in self)

    def against(
        self, text: str, evidence: str, *, is_sure: bool, locations: list[Location] | None = None
    ) -> Claim:
        """A claim that the code does not bear out. It is refuted only if no doubt is left."""
        status: ClaimStatus = "refuted" if is_sure and not self.is_elsewhere else "unverified"
        if self.is_elsewhere:
            evidence += " The reporter's version could not be checked."
        return Claim(text=text, status=status, evidence=evidence, locations=locations or [])


def line_of(text: str, word: str) -> int | None:
    """The first line that has `word`, and not as a part of a longer one."""
    found = word in text and re.search(rf"(?<![\w$]){re.escape(word)}(?![\w$])", text)
    return text.count("\n", 0, found.start()) + 1 if found else None
