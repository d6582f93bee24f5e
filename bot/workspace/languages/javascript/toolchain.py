"""Installs a JavaScript or TypeScript project, and runs its tests."""

import json
from dataclasses import replace
from functools import cached_property

from bot.config.options import ToolchainConfig
from bot.workspace.checkout import Checkout, inside
from bot.workspace.languages.commands import run_configured
from bot.workspace.languages.javascript import (
    build,
    manager_choice,
    placement,
    runners,
    runtimes,
    versions,
)
from bot.workspace.languages.javascript.helpers import MOUNT
from bot.workspace.languages.javascript.installation import NodeInstaller, read_survey, tool_version
from bot.workspace.languages.javascript.managers import Manager
from bot.workspace.languages.javascript.packages import Package, Packages
from bot.workspace.languages.javascript.suite import NodeSuite
from bot.workspace.languages.protocol import Features, Project, Recorder, TestRequest, Wanted
from bot.workspace.results import TestRun
from bot.workspace.tree import Tree

_NODE_WITH_COMPILE_CACHE = (22, 1)
_WARM_SECONDS = 30


class NodeToolchain:
    def __init__(self, tree: Tree, folder: str, config: ToolchainConfig) -> None:
        self._tree = tree
        self._config = config
        self._packages = Packages(tree, folder)
        self._manager = manager_choice.choose(tree, self._packages)
        self._installed: dict[str, dict[str, str]] = {}
        self._runtime = ""
        self._runners: dict[str, runners.NodeRunner] = {}
        self._suites: dict[str, NodeSuite] = {}
        # False under a `toolchain.test` that can't be seen to start a known runner.
        root = self._packages.root
        self._is_known = not config.test or bool(runners.started_by(tree, root, config.test))

    def declared(self) -> Project:
        packages, lockfile = self._packages.all, self._manager.lockfile
        return Project(
            language="javascript",
            runtime="",
            runner=self._runner(self._main).name if self._is_known else "custom",
            modules=tuple(package.name for package in packages if package.name),
            programs={name: path for p in packages for name, path in p.programs.items()},
            lockfile=lockfile,
            is_locked=lockfile is not None,
        )

    def optional_features(self) -> Features:
        return {name: (name,) for p in self._packages.all for name in p.manifest.optional_peers}

    def install(self, checkout: Checkout, wanted: Wanted) -> Project:
        installer = self._with_tools(checkout, wanted)
        installer.install(self._config)
        peers = wanted.among(self.optional_features())
        installer.add_peers(peers)
        unbuilt = {name for package in self._build(installer) for name in package.programs}
        installer.survey()
        self._installed = read_survey(checkout)

        project, runner = self.declared(), self._runner(self._main)
        installed = {n: v for table in reversed(self._installed.values()) for n, v in table.items()}
        bun = runner.name == "bun" and tool_version(checkout, "bun")
        return replace(
            project,
            runtime=f"Bun {bun}" if bun else f"Node {installer.node.version}",
            runner_version=self._version(runner) if self._is_known else "",
            setup=tuple(installer.setup),
            programs={name: path for name, path in project.programs.items() if name not in unbuilt},
            dependencies={n: installed[n] for n in installed if n not in project.modules},
            is_locked=installer.manager.lockfile is not None and not self._config.install,
            extras=tuple(name for name in peers if name in installed),
        )

    def _with_tools(self, checkout: Checkout, wanted: Wanted) -> NodeInstaller:
        """Provide Node, the package manager, and Bun if anything needs it."""
        tree, packages = self._tree, self._packages
        # An earlier commit is tested on the base's Bun.
        name, _, base_version = (wanted.runtime or "").partition(" ")
        shares_bun = name == "Bun" and wanted.outweighs_pin
        of_node = replace(wanted, runtime=None) if shares_bun else wanted
        node = runtimes.provide(checkout, packages.root.manifest, of_node)
        checkout.tools.append(MOUNT)
        settings = runtimes.compiler_settings(checkout, node)
        installer = NodeInstaller(checkout, packages, self._manager, node, settings)
        tools = {self._manager.name: self._manager}
        if self._runner(self._main).name == "bun" or manager_choice.needs_bun(tree, packages):
            tools["bun"] = Manager(
                "bun", manager_choice.wanted_version(tree, packages, "bun"), None
            )
        if shares_bun and (bun := tools.get("bun")):
            is_admitted = versions.satisfies(versions.parse(base_version), bun.wanted)
            checkout.has_wanted_runtime = not is_admitted
            tools["bun"] = replace(bun, wanted=base_version)
        for tool in tools.values():
            installer.provide(tool)
        return installer

    def _build(self, installer: NodeInstaller) -> list[Package]:
        """Gives the packages that stay unbuilt, since no test needs their output."""
        installer.checkout.env["TURBO_TELEMETRY_DISABLED"] = "1"
        if not (self._config.build or self._config.is_complete):
            return build.run(installer)
        build.prepare(installer)
        if script := self._config.build:
            run_configured(installer.checkout, "build", script, installer.compiler_settings)
            installer.setup.append(script)
        return []

    def attach(self, checkout: Checkout, project: Project) -> None:
        self._installed = read_survey(checkout)
        self._runtime = project.runtime

    def warm_up(self, checkout: Checkout) -> None:
        """Jest keeps what it has transformed, and a recent Node keeps the runner's bytecode."""
        suite, runner = self._suite(self._main), self._runner(self._main)
        if runner.name == "jest":
            tests = placement.existing_tests(self._tree, self._packages, self._main)
            texts = self._tree.read_many(tests[:50])
            requests = [TestRequest(path) for path in sorted(texts, key=lambda p: len(texts[p]))]
        elif runner.name == "vitest" and versions.parse(self._runtime) >= _NODE_WITH_COMPILE_CACHE:
            # V8 counts no blocks in cached bytecode, so this loads none of the project's modules.
            requests = [suite.empty_test(self.place_test("empty", None))]
        else:
            return
        for request in requests[:1]:
            with checkout.warming():
                suite.run_once(checkout, replace(request, seconds=_WARM_SECONDS, needs_lines=False))

    def place_test(self, stem: str, near: str | None) -> str:
        near = near if near and self._packages.root.holds(near) else self._main.path("package.json")
        runner = self._runner(self._packages.owner(near))
        return placement.place(self._tree, self._packages, runner, stem, near)

    def recorder(self, request: TestRequest) -> Recorder | None:
        package = self._packages.owner(request.path)
        if not self._is_known or self._runner(package).name == "bun":  # Bun reads no NODE_OPTIONS.
            return None
        recorder, options = self._suite(package).recorder(request)
        return replace(recorder, env={**recorder.env, "VERDICT_OPTIONS": json.dumps(options)})

    def run_tests(self, checkout: Checkout, request: TestRequest) -> TestRun:
        return self._suite(self._packages.owner(request.path)).run(checkout, request)

    def _runner(self, package: Package) -> runners.NodeRunner:
        if package.folder not in self._runners:
            chosen = runners.choose(self._tree, self._packages, package, self._config.test)
            self._runners[package.folder] = chosen
        return self._runners[package.folder]

    def _suite(self, package: Package) -> NodeSuite:
        runner = self._runner(package)
        suite = NodeSuite(self._tree, self._packages, self._manager, runner, self._version(runner))
        return self._suites.setdefault(package.folder, suite)

    def _version(self, runner: runners.NodeRunner) -> str:
        """Empty for a runner that is part of the runtime."""
        folders = () if runner.is_built_in else (runner.home.folder, self._packages.root.folder)
        found = (self._installed.get(inside(folder), {}).get(runner.name) for folder in folders)
        return next(filter(None, found), "")

    @cached_property
    def _main(self) -> Package:
        return placement.main_package(self._tree, self._packages)
