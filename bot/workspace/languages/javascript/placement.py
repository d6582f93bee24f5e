"""Where a new test goes, and what it is called, so that the project's runner takes it."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence

from bot.workspace import layout
from bot.workspace.languages.commands import numbered
from bot.workspace.languages.javascript.packages import Package, Packages
from bot.workspace.languages.javascript.runners import NodeRunner
from bot.workspace.tree import Tree

_SCRIPT = re.compile(r"(?<!\.d)\.[cm]?[jt]sx?$")
_ENDING = re.compile(r"([._-](test|spec))?\.[cm]?[jt]sx?$")
# Files among the tests that are none, and tests that need more than the runner.
_NO_MODEL = re.compile(
    r"(^|[/._-])(fixtures?|mocks?|snapshots?|helpers?|support|e2e|browser|playwright|cypress"
    r"|templates?|examples?|node_modules|types?|test-d)[/._-]"
)
_INCLUDED = re.compile(
    r"""\b(?:include|testMatch|spec)["']?\s*:\s*\[?\s*["']([^"']*\*[^"']*(?:test|spec)[^"']*"""
    r"""|[^"']*(?:test|spec)[^"']*\*[^"']*)["']"""
)


def existing_tests(tree: Tree, packages: Packages, package: Package) -> list[str]:
    """The package's tests that a new one can take after."""
    projects = tuple(f"{each}/" for each in packages.others if not layout.is_test(f"{each}/_.js"))
    projects = tuple(each for each in projects if len(each) > len(package.folder) + 1)
    found = [
        path
        for path in tree.paths
        if package.holds(path) and _SCRIPT.search(path) and layout.is_test(package.within(path))
        if not path.startswith(projects)
        if not _NO_MODEL.search(path.removeprefix(package.folder))
        if packages.owner(path) is package
    ]
    # Where names mark the tests, the other files beside them are helpers.
    return [path for path in found if _is_marked(path)] or found


def main_package(tree: Tree, packages: Packages) -> Package:
    """The one with the most tests, which stands for the project."""
    return max(packages.all, key=lambda package: len(existing_tests(tree, packages, package)))


def place(tree: Tree, packages: Packages, runner: NodeRunner, stem: str, near: str) -> str:
    package = packages.owner(near)
    if tests := existing_tests(tree, packages, package):
        folder, ending = _like(tree, tests, near)
    elif included := _INCLUDED.search(runner.configuration):
        folder, ending = _matching(included[1], runner.home, package)
    elif package.is_member and (tests := existing_tests(tree, packages, runner.home)):
        folder, ending = _like(tree, tests, near)
    else:
        is_typed = runner.compiles and near.endswith((".ts", ".tsx"))
        folder, ending = package.path("test"), ".test.ts" if is_typed else ".test.js"
    names = numbered(stem.replace("_", "-"), "-")
    paths = (posixpath.normpath(posixpath.join(folder, name + ending)) for name in names)
    return next(path for path in paths if path not in tree)


def _ending(path: str) -> str:
    found = _ENDING.search(path)
    return found[0] if found else ""


def _is_marked(path: str) -> bool:
    return not _ending(path).startswith(".") or _ending(path).count(".") > 1


def _top(path: str) -> str:
    """The folder of sources that holds a file, outside which an include pattern may not look."""
    found = re.match(r"(.*?/)?(src|lib)/", path)
    return found[0] if found else ""


def _like(tree: Tree, tests: Sequence[str], near: str) -> tuple[str, str]:
    """The folder and ending of the tests that are most like one of the file `near`."""
    subject = posixpath.splitext(posixpath.basename(near))[0]
    near_folders = near.split("/")[:-1]
    crowds = Counter((posixpath.dirname(path), _ending(path)) for path in tests)

    def likeness(path: str) -> tuple[int, bool, int, int]:
        folders = path.split("/")[:-1]
        is_namesake = posixpath.basename(path) == subject + _ending(path)
        crowd = crowds[posixpath.dirname(path), _ending(path)]
        return len(set(folders) & set(near_folders)), is_namesake, -len(folders), crowd

    model = max(tests, key=likeness)
    folder = posixpath.dirname(model)
    # Tests that stand among the sources go beside the file that they test.
    is_among_sources = layout.is_production(posixpath.join(folder, "index.js"))
    has_subject = any(model.replace(_ending(model), end) in tree for end in (".ts", ".tsx", ".js"))
    if is_among_sources and has_subject and _SCRIPT.search(near) and _top(near) == _top(model):
        folder = posixpath.dirname(near)
    return folder, _ending(model)


def _matching(glob: str, home: Package, package: Package) -> tuple[str, str]:
    """A folder and an ending that a runner's include pattern takes."""
    plain = re.sub(r"\?\([^)]*\)|<rootDir>/", "", glob)
    plain = re.sub(r"[@+]?[{(]([^,|})]*)[^})]*[})]", r"\1", plain)  # The first of each choice.
    plain = re.sub(r"\[(.)[^]]*\]", r"\1", plain)
    folders, _, name = plain.rpartition("/")
    parts = home.path(folders).split("/")
    # A pattern of the root's has wildcards where the package's own folder goes.
    own = package.folder.split("/") if package.folder else []
    if parts[0] == "**":
        parts = [*own, *parts]
    filled = [own[i] if part == "*" and i < len(own) else part for i, part in enumerate(parts)]
    return "/".join(part for part in filled if "*" not in part), name.rpartition("*")[2]
