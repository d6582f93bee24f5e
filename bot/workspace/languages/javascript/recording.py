"""What is added to a maintainer's test command, so that the run is recorded."""

import posixpath

from bot.workspace.checkout import REPO
from bot.workspace.languages.commands import source_of
from bot.workspace.languages.javascript.helpers import HELPERS
from bot.workspace.languages.javascript.module_mocks import mocked_modules
from bot.workspace.languages.javascript.packages import Packages
from bot.workspace.languages.javascript.runners import NodeRunner
from bot.workspace.languages.javascript.versions import Version
from bot.workspace.languages.protocol import Recorder, TestRequest
from bot.workspace.languages.records import read_records
from bot.workspace.tree import Tree

_OPTIONS = {
    "vitest": ["--reporter=default", f"--reporter={HELPERS}/vitest-reporter.mjs"],
    "jest": [f"--testRunner={HELPERS}/jest.cjs", "--runInBand", "--no-watchman"],
    "mocha": ["--require", f"{HELPERS}/mocha.cjs"],
    "node": [],
}
# vitest must load this itself, from inside the project, for "vitest" to mean the running one.
_VITEST_SETUP = """\
import {{ createRequire }} from "node:module";
import * as vitest from "vitest";
{suite}
createRequire("{helpers}/")("./vitest-worker.cjs").watch(vitest, suite);
"""
_VITEST_WITH_RUNNER_CLASS = (4, 1)


def options(runner: NodeRunner) -> list[str]:
    is_parallel = runner.name == "mocha" and "parallel" in runner.configuration
    return [*_OPTIONS[runner.name], *(["--no-parallel"] if is_parallel else [])]


def recorder(
    tree: Tree, packages: Packages, runner: NodeRunner, version: Version, request: TestRequest
) -> Recorder:
    """The runner needs `options` too."""
    path, files = request.path, {}
    env = {
        **runner.env,
        "NODE_OPTIONS": f"--require={HELPERS}/preload.cjs {runner.env.get('NODE_OPTIONS', '')}",
        "VERDICT_RUNNER": runner.name,
        "VERDICT_TEST_FILE": f"{REPO}/{path}",
    }
    if runner.name == "vitest":
        setup = posixpath.join(posixpath.dirname(path), ".verdict-setup.mjs")
        is_new = version >= _VITEST_WITH_RUNNER_CLASS
        suite = "const suite = null;" if is_new else 'import * as suite from "vitest/suite";'
        files[setup] = _VITEST_SETUP.format(suite=suite, helpers=HELPERS)
        env["VERDICT_VITEST_SETUP"] = f"{REPO}/{setup}"
    mocked = mocked_modules(source_of(tree, request), path, tree, packages)
    return Recorder(lambda text: read_records(text, tree, request.files, mocked), env, files)
