"""Builds what tests would import: with Turbo, or with the packages' own scripts."""

import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from bot.config.options import PATH, ToolchainConfig
from bot.workspace.checkout import Checkout
from bot.workspace.languages.commands import run_configured, shell, useful_end
from bot.workspace.languages.javascript.managers import Manager
from bot.workspace.languages.javascript.packages import Package, Packages
from bot.workspace.languages.protocol import InstallError
from bot.workspace.tree import Tree

_SCRIPTS = ("build", "compile", "prepare", "prepack", "prepublishOnly")
_OUTPUT_FOLDER = re.compile(r"(dist|build|out|lib|cjs|esm)/")


@dataclass(frozen=True)
class Build:
    commands: Sequence[Sequence[str]] = ()
    lines: Sequence[str] = ()  # The same, for a maintainer to paste.
    notes: Sequence[str] = ()


def run(checkout: Checkout, packages: Packages, manager: Manager, config: ToolchainConfig) -> Build:
    """Build the project, and return the steps that worked. Raises `InstallError`."""
    checkout.env["TURBO_TELEMETRY_DISABLED"] = "1"
    if config.build:
        run_configured(checkout, "build", config.build)
        return Build([shell(config.build)], [config.build.strip()])
    if config.is_complete:
        return Build()
    wanted = [package for package in packages.all if _is_built(checkout.tree, package)]
    commands, notes = [], []
    for command in _commands(checkout.tree, packages, wanted, manager):
        if (done := checkout.setup(command, network=False)).ok:
            commands.append(command)
        elif any(_is_usable(checkout, package) for package in wanted):
            notes.append(f"`{shlex.join(command)}` failed, so built files may be old or missing.")
        else:
            remedy = f"Give a command that works offline as `toolchain.build` in `{PATH}`."
            raise InstallError(f"`{shlex.join(command)}` failed.", remedy, useful_end(done.output))
    return Build(commands, [shlex.join(command) for command in commands], notes)


def _entry_files(tree: Tree, package: Package) -> list[str]:
    tables = (package.entry_points(tree, "esm"), package.entry_points(tree, "commonjs"))
    files = [*(path for table in tables for path in table.values()), *package.programs.values()]
    return [path for path in files if not path.endswith(".json")]


def _is_built(tree: Tree, package: Package) -> bool:
    """Whether users import the output of a build. Sites and apps have no entry point."""
    has_sources = package.path("src") in tree.folders
    for path in _entry_files(tree, package):
        fixed_part = path.partition("*")[0].rpartition("/")[0]
        is_tracked = fixed_part in tree.folders if "*" in path else path in tree
        is_output = _OUTPUT_FOLDER.match(path.removeprefix(f"{package.folder}/"))
        if not is_tracked or (is_output and has_sources):
            return True
    return False


def _is_usable(checkout: Checkout, package: Package) -> bool:
    files = _entry_files(checkout.tree, package)
    return checkout.setup(["ls", "--", *files[:1]], network=False).ok


def _commands(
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
