"""What must be built before tests can import it: with Turbo, or with the packages' own scripts."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

from bot.config.options import PATH
from bot.workspace import layout
from bot.workspace.checkout import REPO, WARM
from bot.workspace.languages.commands import shell, useful_end
from bot.workspace.languages.javascript import placement, runners
from bot.workspace.languages.javascript.installation import NodeInstaller
from bot.workspace.languages.javascript.managers import Manager
from bot.workspace.languages.javascript.packages import Package, Packages
from bot.workspace.languages.protocol import InstallError
from bot.workspace.tree import Tree

_SCRIPTS = ("build", "compile", "prepare", "prepack", "prepublishOnly")
_OUTPUT_FOLDER = re.compile(r"(dist|build|out|lib|cjs|esm)/")
_GENERATED_SOURCES = re.compile(r"(?m)^(?![#!]).*(\bsrc/|generated)")
# Turbo asks git what has changed. Git would read every file to tell, and so make each an input.
_REFRESH_INDEX = "git config core.trustctime false; git update-index -q --refresh"
_TESTS_AFTER_BUILD = re.compile(r'"test"\s*:\s*\{[^}]*"build"')


def run(installer: NodeInstaller) -> list[Package]:
    """Build what tests need, and give the packages that stay unbuilt. Raises `InstallError`."""
    checkout, packages, manager = installer.checkout, installer.packages, installer.manager
    tree, prepared = checkout.tree, prepare(installer)
    left = [p for p in packages.all if is_built(tree, p) and p not in prepared]
    wanted = [package for package in left if is_needed(tree, packages, package)]
    is_vital = any(_is_imported_built(tree, packages, package) for package in wanted)
    checks = [["ls", "--", *entry_files(tree, package)[:1]] for package in wanted]
    for command in commands(tree, packages, wanted, manager):
        line = shlex.join(command)
        options = []
        if "turbo" in command:
            checkout.inspect(shell(_REFRESH_INDEX))
            options = _turbo_caching(tree, packages)
        if (done := checkout.build([*command, *options], env=installer.compiler_settings)).ok:
            installer.setup.append(line)
        elif not is_vital or any(checkout.inspect(check, cwd=REPO).ok for check in checks):
            installer.setup.append(f"{line} || true")
            checkout.notes.append(f"`{line}` failed, so built files may be old or missing.")
        else:
            remedy = f"Give a command that works offline as `toolchain.build` in `{PATH}`."
            raise InstallError(f"`{line}` failed.", remedy, useful_end(done.output))
    return [package for package in left if package not in wanted]


def prepare(installer: NodeInstaller) -> list[Package]:
    """Run each `prepare` that the install left out, and give the packages for which it worked."""
    checkout, prepared = installer.checkout, []
    for package in _ordered(installer.unprepared):
        command = installer.manager.run_script(package, "prepare")
        is_done = checkout.build(command, env={"HUSKY": "0", **installer.compiler_settings}).ok
        # One that needs the network is part of the install after all.
        if is_done or checkout.setup(command, env=installer.environment).ok:
            prepared.append(package)
        else:
            checkout.notes.append(f"`{shlex.join(command)}` failed.")
    return prepared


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
        is_output = _OUTPUT_FOLDER.match(package.within(path))
        if not is_tracked or (is_output and has_sources):
            return True
    return False


def is_needed(tree: Tree, packages: Packages, package: Package) -> bool:
    """False if its tests run its sources, and nothing else in the project uses its output."""
    main = package.entry_points(tree, "esm").get(package.name)
    is_application = package.manifest.private is True or "electron" in package.manifest.requirements
    ignored = tree.read_many({each.path(".gitignore") for each in (package, packages.root)})
    return bool(
        _is_imported_built(tree, packages, package)
        or (main and not is_application and package.source_of(tree, main) not in tree)
        or (package.programs and package is placement.main_package(tree, packages))
        or any(map(_GENERATED_SOURCES.search, ignored.values()))
        or _TESTS_AFTER_BUILD.search(_turbo_settings(tree, packages))
        or _tests_use_output(tree, packages, package)
    )


def _is_imported_built(tree: Tree, packages: Packages, package: Package) -> bool:
    """Then no test can do without the build. Otherwise only some may need it."""
    others = (other for other in packages.all if other is not package)
    is_required = any(package.name in other.manifest.requirements for other in others)
    return is_required or not runners.choose(tree, packages, package).compiles


def _tests_use_output(tree: Tree, packages: Packages, package: Package) -> bool:
    """By a path into the folder of an entry point, or by the package's own name."""
    tops = {package.within(path).partition("/")[0] for path in entry_files(tree, package)}
    folders = "|".join(map(re.escape, tops - {"src"})) or "(?!)"
    uses = re.compile(
        rf"""(["'`](\.\.?/)+|, ["'])({folders})[/"'`]|["'`]({folders})/"""
        rf"""|\b(from|import|require)\W{{1,3}}{re.escape(package.name) or "(?!)"}["'/]"""
    )
    tests = placement.existing_tests(tree, packages, package)
    folders_of_tests = {posixpath.dirname(path) for path in tests}
    beside = (p for p in tree.paths if posixpath.dirname(p) in folders_of_tests)
    return any(map(uses.search, tree.read_many(filter(layout.is_test, beside)).values()))


def commands(
    tree: Tree, packages: Packages, wanted: list[Package], manager: Manager
) -> list[list[str]]:
    root = packages.root
    members = [package for package in wanted if package.is_member and _script(package)]
    has_turbo = "turbo" in root.manifest.requirements
    if members and has_turbo and 'build"' in _turbo_settings(tree, packages):
        buildable = [package for package in packages.members if "build" in package.manifest.scripts]
        filters = [] if members == buildable else [f"--filter=./{p.place}" for p in members]
        return [[*manager.run_program(root, "turbo"), "run", "build", "--continue", *filters]]
    # The root's script may be all that builds a member with no script of its own.
    needs_root = _script(root) and (root in wanted or (wanted and not members))
    steps = _ordered([*members, *([root] if needs_root else [])])
    return [manager.run_script(package, _script(package)) for package in steps]


def _script(package: Package) -> str:
    return next((name for name in _SCRIPTS if name in package.manifest.scripts), "")


def _turbo_settings(tree: Tree, packages: Packages) -> str:
    names = ("turbo.json", "turbo.jsonc")
    return "\n".join(tree.read_many(p.path(n) for p in packages.all for n in names).values())


def _turbo_caching(tree: Tree, packages: Packages) -> list[str]:
    """Other commits inherit Turbo's cache only if its keys cover every file that a build may read.

    They cover a package's own files, unless the project narrows that, so the rest are added.
    """
    if '"inputs"' in _turbo_settings(tree, packages):
        return ["--force"]
    own = tree.below(packages.root.folder)
    tops = {folder for folder in own.folders if "/" not in folder}
    shared = sorted(tops - {member.place.partition("/")[0] for member in packages.members})
    patterns = [*(path for path in own.paths if "/" not in path), *(f"{f}/**" for f in shared)]
    return [f"--cache-dir={WARM}/turbo", *(f"--global-deps={pattern}" for pattern in patterns)]


def _ordered(packages: Sequence[Package]) -> list[Package]:
    """Each member after those that it depends on, if there is such an order, and then the root."""
    members = [package for package in packages if package.is_member]
    by_name = {package.name or package.folder: package for package in members}
    needs = {
        name: [other for other in package.manifest.requirements if other in by_name]
        for name, package in by_name.items()
    }
    with suppress(CycleError):
        members = [by_name[name] for name in TopologicalSorter(needs).static_order()]
    return [*members, *(package for package in packages if not package.is_member)]
