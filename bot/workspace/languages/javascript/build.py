"""What must be built before tests can import it: with Turbo, or with the packages' own scripts."""

import re
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

from bot.workspace.languages.javascript.managers import Manager
from bot.workspace.languages.javascript.packages import Package, Packages
from bot.workspace.tree import Tree

_SCRIPTS = ("build", "compile", "prepare", "prepack", "prepublishOnly")
_OUTPUT_FOLDER = re.compile(r"(dist|build|out|lib|cjs|esm)/")


def entry_files(tree: Tree, package: Package) -> list[str]:
    tables = (package.entry_points(tree, "esm"), package.entry_points(tree, "commonjs"))
    files = [*(path for table in tables for path in table.values()), *package.programs.values()]
    return [path for path in files if not path.endswith(".json")]


def is_built(tree: Tree, package: Package) -> bool:
    """Whether users import the output of a build. Sites and apps have no entry point."""
    has_sources = package.path("src") in tree.folders
    for path in entry_files(tree, package):
        fixed_part = path.partition("*")[0].rpartition("/")[0]
        is_tracked = fixed_part in tree.folders if "*" in path else path in tree
        is_output = _OUTPUT_FOLDER.match(path.removeprefix(f"{package.folder}/"))
        if not is_tracked or (is_output and has_sources):
            return True
    return False


def commands(
    tree: Tree, packages: Packages, wanted: list[Package], manager: Manager
) -> list[list[str]]:
    root = packages.root
    members = [package for package in wanted if package.folder and _script(package)]
    if members and "turbo" in root.manifest.requirements and _has_turbo_build(tree):
        buildable = [package for package in packages.members if "build" in package.manifest.scripts]
        filters = [] if members == buildable else [f"--filter=./{p.folder}" for p in members]
        return [[*manager.run_program(root, "turbo"), "run", "build", "--continue", *filters]]
    # The root's script may be all that builds a member with no script of its own.
    needs_root = _script(root) and (root in wanted or (wanted and not members))
    steps = [*_ordered(members), *([root] if needs_root else [])]
    return [manager.run_script(package, _script(package)) for package in steps]


def _script(package: Package) -> str:
    return next((name for name in _SCRIPTS if name in package.manifest.scripts), "")


def _has_turbo_build(tree: Tree) -> bool:
    return any('"build"' in text for text in tree.read_many(["turbo.json", "turbo.jsonc"]).values())


def _ordered(members: list[Package]) -> list[Package]:
    """Each package after those that it depends on, as far as there is such an order."""
    by_name = {package.name or package.folder: package for package in members}
    needs = {
        name: [other for other in package.manifest.requirements if other in by_name]
        for name, package in by_name.items()
    }
    with suppress(CycleError):
        return [by_name[name] for name in TopologicalSorter(needs).static_order()]
    return members
