"""Checks that each case installs with no configuration, and can run a new test.

    python benchmarks/installs.py CASES [ID ...] [--repos DIR]

CASES holds `python.jsonl`, `npm.jsonl` and the `materialize` script that builds a case's
repository. An ID may be a prefix, or the name of a set. The new test imports the project's main
module. It goes where Verdict would put a test of the file that the upstream fix changed.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bot.config.settings import Settings
from bot.workspace.languages.protocol import InstallError, Project, TestRequest
from bot.workspace.origin import Origin
from bot.workspace.workspace import open_workspace

SETS = ("python", "npm")
# Dynamic imports read the same in CommonJS and in a module.
NODE_TEST = """
Promise.all([import("node:test"), import("node:module")]).then(([{ test }, { createRequire }]) => {
  test("import", () => import(createRequire(`${process.cwd()}/`).resolve("./")));
});
"""


def importing_test(project: Project) -> str:
    if project.language == "python":
        return f"def test_import():\n    import {project.modules[0]}\n"
    return NODE_TEST


def attempt(repo: Path, near: str) -> tuple[bool, str]:
    """With empty caches, as on a worker that has never seen the repository."""
    with (
        tempfile.TemporaryDirectory() as data,
        open_workspace(Settings(data_dir=Path(data)), Origin.local(repo)) as space,
    ):
        try:
            bench = space.bench(space.base.commit)
            _ = bench.installation
        except InstallError as error:
            return False, f"{error.problem}\n{error.output}"
        path = bench.place_test("new", near if near in bench.tree else None)
        run = bench.run_tests(TestRequest(path, {path: importing_test(bench.project)}))
    passed = run.tally == "1 passed"
    details = bench.project.notes if passed else [run.output]
    return passed, " ".join([*run.command, *details])


def measure(cases_file: Path, wanted: list[str], repos: Path) -> bool:
    cases = [json.loads(line) for line in cases_file.read_text(encoding="utf-8").splitlines()]
    if wanted and cases_file.stem not in wanted:
        cases = [case for case in cases if case["id"].startswith(tuple(wanted))]
    results, times = [], []
    for case in cases:
        folder = repos / case["id"]
        if not (folder / "repo").exists():
            materialize = cases_file.with_name("materialize")
            subprocess.run([materialize, cases_file, case["id"], folder], check=True)
        started = time.monotonic()
        passed, details = attempt(folder / "repo", case["fix_files"][0])
        results.append(passed)
        times.append(time.monotonic() - started)
        print(
            f"{'ok' if passed else 'FAIL':5}{case['id']:20}{times[-1]:5.0f} s  {details}",
            flush=True,
        )
    if cases:
        median = statistics.median(times)
        print(f"{cases_file.stem}: {sum(results)} of {len(cases)}, median {median:.0f} s")
    return all(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", type=Path, metavar="CASES")
    parser.add_argument("ids", nargs="*", metavar="ID")
    parser.add_argument("--repos", type=Path, help="keep the repositories here, to use again")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        repos = arguments.repos or Path(scratch)
        files = [arguments.cases.resolve() / f"{name}.jsonl" for name in SETS]
        results = [measure(file, arguments.ids, repos) for file in files]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
