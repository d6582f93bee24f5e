"""Tries the newest release of each major version of each test runner, and of pnpm's native builds.

    python benchmarks/runners.py [PREFIX ...]

A prefix such as `vitest` or `jest@29` chooses among the trials. Each installs a small project, and
checks the outcome, the frames and the lines that Verdict records for a passing and a failing test.
Runtimes and environments are kept in `VERDICT_DATA_DIR`.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bot.config.settings import Settings
from bot.workspace.bench import Bench
from bot.workspace.languages.javascript.runners import MODULES
from bot.workspace.languages.protocol import InstallError, TestRequest
from bot.workspace.origin import Origin
from bot.workspace.workspace import open_workspace

# Bun has had one major version, so its minor ones are tried.
MAJORS = {
    "vitest": ("1", "2", "3", "4", "5"),
    "jest": ("27", "28", "29", "30"),
    "mocha": ("9", "10", "11", "12"),
    "node": ("18", "20", "22", "24", "26"),
    "bun": ("1.1", "1.2", "1.3", "1.4", "1.5"),
    "pnpm": ("9", "10", "11", "12"),
    "pytest": ("7", "8", "9"),
}
NODE = "22"  # For the runners that are packages. Every version of them runs on it.
SOURCE = """\
function half(n) {
  if (n % 2) throw new RangeError("odd");
  const result = n / 2;
  return result;
}
"""
TESTS = 'it("test_even", () => { half(2); });\nit("test_odd", () => { half(1); });\n'
ADDON = {
    "addon/package.json": '{"name": "addon", "version": "1.0.0", "main": "build/Release/a.node"}',
    "addon/binding.gyp": '{"targets": [{"target_name": "a", "sources": ["a.c"]}]}',
    "addon/a.c": "#include <node_api.h>\n#include <uv.h>\nNAPI_MODULE_INIT() { return exports; }\n",
}


@dataclass(frozen=True)
class RunnerTrial:
    name: str
    files: dict[str, str]
    source: str  # Its line 2 raises.
    test: str


def trials() -> Iterator[RunnerTrial]:
    for tool, majors in MAJORS.items():
        yield from (pytest_at(m) if tool == "pytest" else script_at(tool, m) for m in majors)


def script_at(tool: str, major: str) -> RunnerTrial:
    runner = "node" if tool == "pnpm" else tool
    manifest: dict[str, object] = {"name": "half"}
    files = {".nvmrc": major if tool == "node" else NODE}
    module = MODULES.get(runner)
    if runner in ("vitest", "bun"):
        source = f"export {SOURCE}"
        head = f'import {{ it }} from "{module}";\nimport {{ half }} from "../half.js";\n'
    else:
        source = f"{SOURCE}module.exports = {{ half }};\n"
        head = 'const { half } = require("../half.js");\n'
        head += f'const {{ it }} = require("{module}");\n' if module else ""
    if tool == "pnpm":
        manifest |= {"packageManager": f"pnpm@{major}", "dependencies": {"addon": "file:addon"}}
        files, head = files | ADDON, f'{head}require("addon");\n'
    elif tool == "bun":
        files[".bun-version"] = major
    elif tool != "node":
        manifest["devDependencies"] = {tool: major}
    files |= {"package.json": json.dumps(manifest), "half.js": source}
    return RunnerTrial(f"{tool}@{major}", files, "half.js", head + TESTS)


def pytest_at(major: str) -> RunnerTrial:
    files = {
        "requirements.txt": f"pytest=={major}.*\n",
        "half.py": 'def half(n):\n    if n % 2: raise ValueError("odd")\n    return n // 2\n',
    }
    test = "from half import half\ndef test_even():\n    half(2)\ndef test_odd():\n    half(1)\n"
    return RunnerTrial(f"pytest@{major}", files, "half.py", test)


def fault(bench: Bench, trial: RunnerTrial) -> tuple[str, float]:
    """What was recorded wrongly, if anything, and how long the run took."""
    path = bench.place_test("half", trial.source)
    run = bench.run_tests(TestRequest(path, {path: trial.test}))
    even, odd = run.case("test_even"), run.case("test_odd")
    if run.problem or not (even and even.outcome == "passed" and odd and odd.failure):
        return f"{run.tally}\n{run.output}", run.seconds
    frames = [(frame.path, frame.line) for frame in odd.failure.frames]
    if odd.failure.message != "odd" or (trial.source, 2) not in frames:
        return f"the failure is {odd.failure}", run.seconds
    lines = [(case.lines or {}).get(trial.source, frozenset()) for case in (even, odd)]
    is_right = 3 in lines[0] and 2 in lines[1] and 3 not in lines[1]
    return "" if is_right else f"the lines are {lines}", run.seconds


def attempt(trial: RunnerTrial, repo: Path) -> bool:
    """All trials are commits of one repository, so that they share its download cache."""
    git = ["git", "-C", str(repo), "-c", "user.name=Verdict", "-c", "user.email=v@example.com"]
    subprocess.run([*git, "rm", "-rq", "--ignore-unmatch", "."], check=True)
    for name, text in trial.files.items():
        (repo / name).parent.mkdir(exist_ok=True)
        (repo / name).write_text(text)
    subprocess.run([*git, "add", "--all"], check=True)
    subprocess.run([*git, "commit", "--quiet", "--message", trial.name], check=True)
    start = time.monotonic()
    with open_workspace(Settings(), Origin.local(repo)) as space:
        bench = space.bench(space.base.commit)
        try:
            project = bench.project
        except InstallError as error:
            print(f"{trial.name:10} FAILED: {error.problem}\n{error.output}", flush=True)
            return False
        installing = time.monotonic() - start
        wrong, seconds = fault(bench, trial)
    tools = [line.split()[-1] for line in project.setup if "--global" in line]
    used = ", ".join(filter(None, [project.runner_version, *tools, project.runtime]))
    result = f"FAILED: {wrong}" if wrong else "ok"
    times = f"install {installing:5.1f} s, run {seconds:4.1f} s"
    print(f"{trial.name:10} {used:32} {times}  {result}", *project.notes, flush=True)
    return not wrong


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefixes", nargs="*", default=[""])
    prefixes = tuple(parser.parse_args().prefixes)
    if not (chosen := [trial for trial in trials() if trial.name.startswith(prefixes)]):
        parser.error(f"No trial has such a name. Try one of: {', '.join(MAJORS)}.")
    with tempfile.TemporaryDirectory() as repo:
        subprocess.run(["git", "init", "--quiet", repo], check=True)
        passed = sum(attempt(trial, Path(repo)) for trial in chosen)
    print(f"{passed} of {len(chosen)} work.")
    return int(passed < len(chosen))


if __name__ == "__main__":
    sys.exit(main())
