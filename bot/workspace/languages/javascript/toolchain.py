"""Installs a JavaScript or TypeScript project, and runs its tests."""

import re
from collections.abc import Sequence

from bot.config.options import ToolchainConfig
from bot.workspace.checkout import OUT, Checkout
from bot.workspace.languages.commands import UNBUILDABLE, rebuild
from bot.workspace.languages.javascript import (
    build,
    helpers,
    managers,
    placement,
    recording,
    runners,
    runtimes,
    versions,
)
from bot.workspace.languages.javascript.installation import Installation
from bot.workspace.languages.javascript.module_mocks import mocked_modules
from bot.workspace.languages.javascript.packages import Package, Packages
from bot.workspace.languages.javascript.records import UNLOADABLE, read_records
from bot.workspace.languages.protocol import Project, TestRequest, limit_problem
from bot.workspace.results import CaseResult, TestRun
from bot.workspace.sandbox.protocol import Completed
from bot.workspace.tree import Tree

_SHAPES_INSTALLATION = re.compile(
    r"(^|/)(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|yarn\.lock"
    r"|\.(npmrc|nvmrc|node-version|tool-versions|yarnrc(\.yml)?|pnpmfile\.cjs))$"
    r"|^(patches|\.yarn)/|\.(gyp|c|cc|cpp|h)$"
)


class NodeToolchain:
    def __init__(self, tree: Tree, config: ToolchainConfig) -> None:
        self._tree = tree
        self._config = config
        self._packages = Packages(tree)
        self._manager = managers.choose(tree, self._packages.root.manifest)
        self._build = build.Build()
        self._installed: dict[str, dict[str, str]] = {}

    @property
    def locked(self) -> bool:
        return self._manager.lockfile is not None

    def install(self, checkout: Checkout, pins: str | None) -> Project:
        packages = self._packages
        node, notes = runtimes.provide(checkout, packages.root.manifest)
        checkout.tools.append(helpers.MOUNT)
        installation = Installation(checkout, packages, self._manager)
        installation.provide_manager(node)
        pins = installation.install(self._config, pins)
        self._build = build.run(checkout, packages, self._manager, self._config)
        self._installed = installation.survey()

        runner = self._runner(self._main_package())
        modules = tuple(package.name for package in packages.all if package.name)
        return Project(
            language="javascript",
            runtime=str(node),
            runner=runner.name,
            runner_version=self._version(runner),
            setup=(*installation.setup, *self._build.lines),
            modules=modules,
            programs={name: path for p in packages.all for name, path in p.programs.items()},
            lockfile=self._manager.lockfile,
            dependencies={
                name: version
                for table in reversed(self._installed.values())
                for name, version in table.items()
                if name not in modules
            },
            pins=pins,
            notes=(*notes, *installation.notes, *self._build.notes),
        )

    def follow(self, checkout: Checkout, changed: Sequence[str]) -> bool:
        if any(_SHAPES_INSTALLATION.search(path) for path in changed):
            return False
        self._tree = checkout.tree
        return all(checkout.setup(command, network=False).ok for command in self._build.commands)

    def place_test(self, stem: str, near: str | None) -> str:
        near = near or self._main_package().path("package.json")
        runner = self._runner(self._packages.owner(near))
        return placement.place(self._tree, self._packages, runner, stem, near)

    def run_tests(self, checkout: Checkout, request: TestRequest) -> TestRun:
        tree, path = self._tree, request.path
        runner = self._runner(self._packages.owner(path))
        argv = runner.command(self._manager, path, request.only)
        variables = [f"{name}={value}" for name, value in runner.env.items()]
        command = ("env", *variables, *argv) if variables else tuple(argv)
        extra = recording.prepare(runner, versions.parse(self._version(runner)), path)
        with checkout.scratch({**request.files, **extra.files}) as scratch:
            if failed := rebuild(scratch, tree, request, self._build.commands):
                return TestRun(command, (), failed.output, failed.seconds, UNBUILDABLE)
            rebuilt = scratch.changed()
            done = scratch.run([*argv, *extra.options], env=extra.env, seconds=request.seconds)
            records = scratch.read(f"{OUT}/records.jsonl") or ""
            changed = tuple(name for name in scratch.changed() if name not in rebuilt)
        text = request.files.get(path) or tree.read(path) or ""
        mocked = mocked_modules(text, path, tree, self._packages)
        cases, problem = read_records(records, tree, request.files, mocked)
        problem = limit_problem(done) or problem or _unexplained(done, cases)
        cases = tuple(case for case in cases if not request.only or case.name in request.only)
        problem = problem or (None if cases else "no test ran")
        return TestRun(command, cases, done.output, done.seconds, problem, changed)

    def _runner(self, package: Package) -> runners.Runner:
        return runners.choose(self._tree, self._packages, package)

    def _version(self, runner: runners.Runner) -> str:
        visible = self._installed.get("", {}) | self._installed.get(runner.home.folder, {})
        return "" if runner.name == "node" else visible.get(runner.name, "")

    def _main_package(self) -> Package:
        """The one with the most tests, which stands for the repository."""
        tree, packages = self._tree, self._packages
        return max(packages.all, key=lambda p: len(placement.existing_tests(tree, packages, p)))


def _unexplained(done: Completed, cases: Sequence[CaseResult]) -> str | None:
    """A runner that fails with no failed test has met something that no result shows."""
    if done.ok or any(case.failure for case in cases):
        return None
    return "the runner failed outside any test" if cases else UNLOADABLE
