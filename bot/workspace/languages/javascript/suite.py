"""Runs one test file with a package's runner, and records what it did."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.workspace.checkout import OUT, WARM, Checkout, Scratch, inside
from bot.workspace.languages.commands import finished, from_root, run_built, source_of
from bot.workspace.languages.forgery import CONTRADICTED, RecordKey
from bot.workspace.languages.javascript import bun_results, versions
from bot.workspace.languages.javascript.helpers import HELPERS
from bot.workspace.languages.javascript.managers import Manager
from bot.workspace.languages.javascript.module_mocks import mocked_modules
from bot.workspace.languages.javascript.packages import Packages
from bot.workspace.languages.javascript.runners import MODULES, NodeRunner
from bot.workspace.languages.protocol import Recorded, Recorder, TestRequest
from bot.workspace.languages.records import UNLOADABLE, read_records
from bot.workspace.results import CaseResult, TestRun
from bot.workspace.sandbox.protocol import Completed, Mount
from bot.workspace.tree import Tree

RECORDER_FAULT = "Verdict's own recorder failed, which is no fault of the report or the project"
_OUTSIDE_TESTS = "the runner failed outside any test"
_FAULT_FILE = f"{OUT}/recorder-fault"
# vite loads no file from outside the project. And only inside it is "vitest" the running one.
_VITEST_REPORTER = f"""\
import {{ createRequire }} from "node:module";
export default createRequire("{HELPERS}/")("./vitest-reporter.cjs");
"""
_VITEST_SETUP = """\
import {{ createRequire }} from "node:module";
import * as vitest from "vitest";
{suite}
createRequire("{helpers}/")("./vitest-worker.cjs").watch(vitest, suite);
"""
_VITEST_WITH_RUNNER_CLASS = (4, 1)
_MOST_SINGLE_RUNS = 8


@dataclass
class NodeSuite:
    tree: Tree
    packages: Packages
    manager: Manager
    runner: NodeRunner
    version: str  # The runner's.
    _has_recorded: bool = False

    def run(self, checkout: Checkout, request: TestRequest) -> TestRun:
        run = self.run_once(checkout, request)
        is_suspect = (run.problem or "").startswith((UNLOADABLE, _OUTSIDE_TESTS))
        if is_suspect and self._is_at_fault(checkout, request, run):
            return replace(run, problem=RECORDER_FAULT)
        if self.runner.name == "bun" and request.needs_lines and not run.problem:
            return replace(run, cases=self._with_all_lines(checkout, request, run.cases))
        return run

    def run_once(self, checkout: Checkout, request: TestRequest) -> TestRun:
        runner, (recorder, options) = self.runner, self.recorder(request)
        variables = [f"{name}={value}" for name, value in runner.env.items()]
        argv = [*variables, *runner.command(self.manager, request.path, request.only)]
        folder = self.packages.root.folder
        command = ("env", *argv) if variables and not folder else from_root(folder, argv)

        def run(scratch: Scratch) -> TestRun:
            key, is_bun = RecordKey.offered(scratch, request), runner.name == "bun"
            done = self._start(checkout, scratch, request, options, recorder, [key.mount])
            cases, problem = key.check(done, decides_outcomes=not is_bun).read(recorder.read)
            if is_bun and not problem:
                cases = bun_results.settled(cases, scratch.read(bun_results.JUNIT) or "")
                has_failed = "failed" in {case.name: case.outcome for case in cases}.values()
                problem = CONTRADICTED if has_failed and done.ok else None
            self._has_recorded |= bool(cases)
            if fault := scratch.read(_FAULT_FILE):
                done, problem = replace(done, output=f"{done.output}\n{fault}"), RECORDER_FAULT
            chosen = tuple(case for case in cases if not request.only or case.name in request.only)
            return finished(command, done, (chosen, problem or self._unexplained(done, cases)))

        whole = replace(request, files={**request.files, **recorder.files})
        return run_built(checkout, whole, command, run)

    def recorder(self, request: TestRequest) -> tuple[Recorder, list[str]]:
        """With the options that the runner needs for it."""
        tree, runner, path, files = self.tree, self.runner, request.path, {}
        env = {
            "NODE_OPTIONS": f"--require={HELPERS}/preload.cjs {runner.env.get('NODE_OPTIONS', '')}",
            "VERDICT_RUNNER": runner.name,
            "VERDICT_TEST_FILE": inside(path),
            **({} if request.needs_lines else {"VERDICT_NO_LINES": "1"}),
        }
        match runner.name:
            case "vitest":
                start = posixpath.join(posixpath.dirname(path), ".verdict-")
                setup, reporter = f"{start}setup.mjs", f"{start}reporter.mjs"
                is_new = versions.parse(self.version) >= _VITEST_WITH_RUNNER_CLASS
                suite = (
                    "const suite = null;" if is_new else 'import * as suite from "vitest/suite";'
                )
                files[setup] = _VITEST_SETUP.format(suite=suite, helpers=HELPERS)
                files[reporter] = _VITEST_REPORTER
                env["VERDICT_VITEST_SETUP"] = inside(setup)
                options = ["--reporter=default", f"--reporter={inside(reporter)}"]
            case "jest":
                options = [f"--testRunner={HELPERS}/jest.cjs", "--runInBand", "--no-watchman"]
                options.append(f"--cacheDirectory={WARM}/jest")
            case "mocha":
                options = ["--require", f"{HELPERS}/mocha.cjs"]
                options += ["--no-parallel"] if "parallel" in runner.configuration else []
            case "bun":
                options = [f"--preload={HELPERS}/bun-test.cjs", *bun_results.OPTIONS]
                options += bun_results.COVERAGE_OPTIONS if request.needs_lines else []
            case "node":
                options = []
        if runner.name in ("vitest", "jest"):
            env["NODE_COMPILE_CACHE"] = f"{WARM}/node"
        mocked = mocked_modules(source_of(tree, request), path, tree, self.packages)

        def read(text: str) -> Recorded:
            return read_records(text, tree, request, mocked)

        return Recorder(read, {**runner.env, **env}, files), options

    def empty_test(self, path: str) -> TestRequest:
        """It reads the same in CommonJS, in a module and in TypeScript."""
        text = '// @ts-nocheck\nit("is empty", () => {});\n'
        if (module := MODULES.get(self.runner.name)) and self.runner.compiles:
            text = f'import {{ it }} from "{module}";\n{text}'
        elif module:
            text = f'import("{module}").then(({{ it }}) => {{\n{text}}});\n'
        return TestRequest(path, {path: text})

    def _start(
        self,
        checkout: Checkout,
        scratch: Scratch,
        request: TestRequest,
        options: Sequence[str] = (),
        recorder: Recorder | None = None,
        mounts: Sequence[Mount] = (),
    ) -> Completed:
        """Without the package manager, which takes longer to start than a small test to run."""
        runner, root = self.runner, self.packages.root
        folders = (inside(each.path("node_modules/.bin")) for each in (runner.home, root))
        env = {"PATH": ":".join([*folders, checkout.env["PATH"]])}
        env |= recorder.env if recorder else runner.env
        if self.manager.is_berry:  # Only Yarn can find a program under Plug'n'Play.
            argv, folder = runner.command(self.manager, request.path, request.only), root.folder
        else:
            argv = [runner.name, *runner.arguments(request.path, request.only)]
            folder = runner.home.folder
        return scratch.run(
            [*argv, *options], env=env, cwd=inside(folder), seconds=request.seconds, mounts=mounts
        )

    def _unexplained(self, done: Completed, cases: Sequence[CaseResult]) -> str | None:
        """A runner that fails with no failed test has met something that no result shows."""
        if done.ok or any(case.failure for case in cases):
            return None
        if cases and bun_results.only_missed_threshold(self.runner.configuration, done.output):
            return None
        return _OUTSIDE_TESTS if cases else UNLOADABLE

    def _is_at_fault(self, checkout: Checkout, request: TestRequest, run: TestRun) -> bool:
        """Whether something that fails with the recorder works without it."""
        if not run.cases:
            # The test itself may well fail either way, so an empty one takes its place.
            request = self.empty_test(request.path)
            if self._has_recorded or not self.run_once(checkout, request).problem:
                return False

        def unrecorded(scratch: Scratch) -> TestRun:
            done = self._start(checkout, scratch, request)
            return replace(run, problem=None if done.ok else run.problem)

        return not run_built(checkout, request, run.command, unrecorded).problem

    def _with_all_lines(
        self, checkout: Checkout, request: TestRequest, cases: tuple[CaseResult, ...]
    ) -> tuple[CaseResult, ...]:
        """Bun tells only which lines a test was the first to run, so later ones run alone too."""
        ran = [case for case in cases if case.lines is not None]

        def completed(case: CaseResult) -> CaseResult:
            if case.lines is None or not any(other.lines for other in ran[: ran.index(case)]):
                return case
            alone = self.run_once(checkout, replace(request, only=[case.name])).cases
            if [each.outcome for each in alone] != [case.outcome]:
                return case
            more = {
                p: n | case.lines.get(p, frozenset()) for p, n in (alone[0].lines or {}).items()
            }
            return replace(case, lines={**case.lines, **more})

        return tuple(map(completed, cases)) if len(ran) <= _MOST_SINGLE_RUNS else cases
