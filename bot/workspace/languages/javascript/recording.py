"""What is added to a maintainer's test command, so that the run is recorded."""

import posixpath
from dataclasses import dataclass

from bot.workspace.checkout import REPO
from bot.workspace.languages.javascript.helpers import HELPERS
from bot.workspace.languages.javascript.runners import Runner
from bot.workspace.languages.javascript.versions import Version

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


@dataclass(frozen=True)
class Recording:
    options: list[str]
    env: dict[str, str]
    files: dict[str, str]


def prepare(runner: Runner, version: Version, path: str) -> Recording:
    options, files = list(_OPTIONS[runner.name]), {}
    env = {
        **runner.env,
        "NODE_OPTIONS": f"--require={HELPERS}/preload.cjs {runner.env.get('NODE_OPTIONS', '')}",
        "VERDICT_RUNNER": runner.name,
        "VERDICT_TEST_FILE": f"{REPO}/{path}",
    }
    if runner.name == "mocha" and "parallel" in runner.configuration:
        options.append("--no-parallel")
    if runner.name == "vitest":
        setup = posixpath.join(posixpath.dirname(path), ".verdict-setup.mjs")
        is_new = version >= _VITEST_WITH_RUNNER_CLASS
        suite = "const suite = null;" if is_new else 'import * as suite from "vitest/suite";'
        files[setup] = _VITEST_SETUP.format(suite=suite, helpers=HELPERS)
        env["VERDICT_VITEST_SETUP"] = f"{REPO}/{setup}"
    return Recording(options, env, files)
