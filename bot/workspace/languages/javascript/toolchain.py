"""Installs a JavaScript or TypeScript project, and runs its tests."""

import json
import posixpath
from collections.abc import Sequence
from dataclasses import replace

from bot.config.options import ToolchainConfig
from bot.workspace.checkout import REPO, Checkout, Scratch
from bot.workspace.languages.commands import RECORDS, finished, run_built, source_of
from bot.workspace.languages.javascript import managers, placement, runners, runtimes, versions
from bot.workspace.languages.javascript.helpers import HELPERS, MOUNT
from bot.workspace.languages.javascript.installation import NodeInstaller, read_survey
from bot.workspace.languages.javascript.module_mocks import mocked_modules
from bot.workspace.languages.javascript.packages import Package, Packages
from bot.workspace.languages.protocol import Features, Project, Recorder, TestRequest, Wanted
from bot.workspace.languages.records import UNLOADABLE, read_records
from bot.workspace.results import CaseResult, TestRun
from bot.workspace.sandbox.protocol import Completed
from bot.workspace.tree import Tree

# vitest must load this itself, from inside the project, for "vitest" to mean the running one.
_VITEST_SETUP = """\
import {{ createRequire }} from "node:module";
import * as vitest from "vitest";
{suite}
createRequire("{helpers}/")("./vitest-worker.cjs").watch(vitest, suite);
"""
_VITEST_WITH_RUNNER_CLASS = (4, 1)


class NodeToolchain:
    def __init__(self, tree: Tree, folder: str, config: ToolchainConfig) -> None:
        self._tree = tree
        self._config = config
        self._packages = Packages(tree)
        self._manager = managers.choose(tree, self._packages.root.manifest)
        self._installed: dict[str, dict[str, str]] = {}
        # False under a `toolchain.test` that can't be seen to start a known runner.
        root = self._packages.root
        self._is_known = not config.test or bool(runners.started_by(tree, root, config.test))

    def declared(self) -> Project:
        packages = self._packages.all
        return Project(
            language="javascript",
            runtime="",
            runner=self._runner(self._main_package()).name if self._is_known else "custom",
            modules=tuple(package.name for package in packages if package.name),
            programs={name: path for p in packages for name, path in p.programs.items()},
            lockfile=self._manager.lockfile,
            is_locked=self._manager.lockfile is not None,
        )

    def optional_features(self) -> Features:
        return {name: (name,) for p in self._packages.all for name in p.manifest.optional_peers}

    def install(self, checkout: Checkout, wanted: Wanted) -> Project:
        packages = self._packages
        node, notes = runtimes.provide(checkout, packages.root.manifest, wanted)
        checkout.tools.append(MOUNT)
        installation = NodeInstaller(checkout, packages, self._manager)
        installation.provide_manager(node)
        installation.install(self._config)
        peers = wanted.among(self.optional_features())
        installation.add_peers(peers)
        installation.build(self._config)
        self._installed = installation.survey()

        project, runner = self.declared(), self._runner(self._main_package())
        installed = {n: v for table in reversed(self._installed.values()) for n, v in table.items()}
        return replace(
            project,
            runtime=str(node),
            runner_version=self._version(runner) if self._is_known else "",
            setup=tuple(installation.setup),
            dependencies={n: installed[n] for n in installed if n not in project.modules},
            notes=(*notes, *installation.notes),
            extras=tuple(name for name in peers if name in installed),
        )

    def attach(self, checkout: Checkout, project: Project) -> None:
        self._installed = read_survey(checkout)

    def warm_up(self, checkout: Checkout) -> None:
        """Each run compiles what it imports."""

    def place_test(self, stem: str, near: str | None) -> str:
        near = near or self._main_package().path("package.json")
        runner = self._runner(self._packages.owner(near))
        return placement.place(self._tree, self._packages, runner, stem, near)

    def recorder(self, request: TestRequest) -> Recorder | None:
        if not self._is_known:
            return None
        runner = self._runner(self._packages.owner(request.path))
        recorder = self._recorder(runner, request)
        options = {"VERDICT_OPTIONS": json.dumps(runner.recording_options)}
        return replace(recorder, env={**recorder.env, **options})

    def run_tests(self, checkout: Checkout, request: TestRequest) -> TestRun:
        runner = self._runner(self._packages.owner(request.path))
        argv = runner.command(self._manager, request.path, request.only)
        variables = [f"{name}={value}" for name, value in runner.env.items()]
        command = ("env", *variables, *argv) if variables else tuple(argv)
        recorder = self._recorder(runner, request)

        def run(scratch: Scratch) -> TestRun:
            recorded = [*argv, *runner.recording_options]
            done = scratch.run(recorded, env=recorder.env, seconds=request.seconds)
            cases, problem = recorder.read(scratch.read(RECORDS) or "")
            chosen = tuple(case for case in cases if not request.only or case.name in request.only)
            return finished(command, done, (chosen, problem or _unexplained(done, cases)))

        whole = replace(request, files={**request.files, **recorder.files})
        return run_built(checkout, whole, command, run)

    def _recorder(self, runner: runners.NodeRunner, request: TestRequest) -> Recorder:
        """The runner needs its `recording_options` too."""
        tree, path, files = self._tree, request.path, {}
        own_options = runner.env.get("NODE_OPTIONS", "")
        env = {
            **runner.env,
            "NODE_OPTIONS": f"--require={HELPERS}/preload.cjs {own_options}",
            "VERDICT_RUNNER": runner.name,
            "VERDICT_TEST_FILE": f"{REPO}/{path}",
        }
        if runner.name == "vitest":
            setup = posixpath.join(posixpath.dirname(path), ".verdict-setup.mjs")
            is_new = versions.parse(self._version(runner)) >= _VITEST_WITH_RUNNER_CLASS
            suite = "const suite = null;" if is_new else 'import * as suite from "vitest/suite";'
            files[setup] = _VITEST_SETUP.format(suite=suite, helpers=HELPERS)
            env["VERDICT_VITEST_SETUP"] = f"{REPO}/{setup}"
        mocked = mocked_modules(source_of(tree, request), path, tree, self._packages)
        return Recorder(lambda text: read_records(text, tree, request.files, mocked), env, files)

    def _runner(self, package: Package) -> runners.NodeRunner:
        return runners.choose(self._tree, self._packages, package, self._config.test)

    def _version(self, runner: runners.NodeRunner) -> str:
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
