"""Finds the projects of a repository: each folder and language that is installed by itself."""

import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from bot.config.options import RepositoryConfig, ToolchainConfig
from bot.workspace import layout
from bot.workspace.languages.language import LanguageSupport
from bot.workspace.languages.protocol import InstallError
from bot.workspace.languages.registry import registered
from bot.workspace.tree import Tree

_DETECTED = ToolchainConfig()
_NOT_PROJECTS = re.compile(
    r"(^|/)(docs?|examples?|samples?|fixtures?|__\w+__|templates?|_?vendor\w*|third.party"
    r"|node_modules|bench\w*|\.[^/]+)(/|$)|[{}]"
)


@dataclass(frozen=True)
class ProjectRoot:
    folder: str  # "" for the repository's root.
    language: str  # The name of a registered language, or "other".
    commands: ToolchainConfig = _DETECTED

    def __str__(self) -> str:
        return f"`{self.folder or '.'}` ({self.language})"

    @property
    def support(self) -> LanguageSupport | None:
        return next((each for each in registered() if each.name == self.language), None)

    def holds(self, path: str) -> bool:
        return not self.folder or path.startswith(f"{self.folder}/")


def find_projects(tree: Tree, options: RepositoryConfig) -> list[ProjectRoot]:
    """The main one first. There is always one, though Verdict may not know its language."""
    if options.projects:
        listed = [_named(tree, p.path, p.language, p.toolchain) for p in options.projects]
        return [root for root in listed if root.folder in {"", *tree.folders}] or listed
    if options.toolchain != _DETECTED:  # Such commands speak for the whole repository.
        return [_named(tree, "", None, options.toolchain)]
    found = [root for language in registered() for root in _roots(tree, language)]
    owned: dict[ProjectRoot, list[str]] = {root: [] for root in found}
    for path in tree.paths:
        if root := owner(found, path):
            owned[root].append(path)
    # A manifest with no code of its language is there only for the repository's tools.
    real = [root for root in found if any(weight(owned[root]))] or found
    return sorted(real, key=lambda root: weight(owned[root]), reverse=True) or [
        ProjectRoot("", "other")
    ]


def owner(projects: Sequence[ProjectRoot], path: str) -> ProjectRoot | None:
    """The innermost project around `path` that is written in the file's language."""
    around = (
        root
        for root in projects
        if root.holds(path) and (not root.support or path.endswith(root.support.suffixes))
    )
    return max(around, key=lambda root: len(root.folder), default=None)


def counterpart(projects: Sequence[ProjectRoot], other: ProjectRoot) -> ProjectRoot:
    """The one that stands for a project of another commit, though it may have moved since."""
    return max(projects, key=lambda p: (p.language == other.language, p.folder == other.folder))


def _roots(tree: Tree, language: LanguageSupport) -> list[ProjectRoot]:
    parts = (posixpath.split(path) for path in tree.paths)
    folders = {folder for folder, name in parts if name in language.manifests}
    found: list[ProjectRoot] = []
    taken: set[str] = set()
    for folder in sorted(folders, key=lambda folder: (len(folder), folder)):
        is_aside = _NOT_PROJECTS.search(folder) or layout.is_test(f"{folder}/_")
        is_nested = any(root.holds(folder) for root in found)
        if is_aside or folder in taken or (is_nested and not _stands_alone(tree, folder, language)):
            continue
        found.append(ProjectRoot(folder, language.name))
        with suppress(InstallError):  # It is raised again if this project is needed.
            taken |= set(language.members(tree, folder))
    return found


def _stands_alone(tree: Tree, folder: str, language: LanguageSupport) -> bool:
    if any(f"{folder}/{name}" in tree for name in language.lockfiles):
        return True
    own = (path for path in tree.paths if path.startswith(f"{folder}/"))
    return any(path.endswith(language.suffixes) and layout.holds_tests(path) for path in own)


def _named(tree: Tree, folder: str, language: str | None, commands: ToolchainConfig) -> ProjectRoot:
    """The language is the one whose programs the commands call, or else the weightiest."""
    paths = [path for path in tree.paths if ProjectRoot(folder, "").holds(path)]

    def claim(each: LanguageSupport) -> tuple[object, ...]:
        calls = (bool(each.programs.search(c or "")) for c in (commands.test, commands.install))
        return *calls, weight([path for path in paths if path.endswith(each.suffixes)])

    present = [
        each
        for each in registered()
        if any(posixpath.join(folder, name) in tree for name in each.manifests)
    ]
    best = max(present, key=claim, default=None)
    return ProjectRoot(folder, language or (best.name if best else "other"), commands)


def weight(paths: Sequence[str]) -> tuple[int, int]:
    """Tests count first, since a package may ship more scripts than modules."""
    return sum(map(layout.is_test, paths)), sum(map(layout.is_production, paths))
