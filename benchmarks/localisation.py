"""Measures how often a report's text alone leads to a file of the upstream fix.

    python benchmarks/localisation.py CASES [--repos DIR]

CASES holds `python.jsonl`, `npm.jsonl` and the `materialize` script that builds a case's
repository. Nothing is installed or run, so this is the floor that a failing run improves on.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

from bot.config.settings import Settings
from bot.issue.reading import read
from bot.issue.snapshot import IssueSnapshot
from bot.triage.cause.locate import locate_cause
from bot.triage.results import Conclusion, History
from bot.workspace.origin import Origin
from bot.workspace.workspace import open_workspace

SETS = ("python.jsonl", "npm.jsonl")


def places(issue: IssueSnapshot, repo: Path) -> tuple[list[str], float]:
    """The files that the report would show, and the seconds that it took to rank them."""
    with (
        tempfile.TemporaryDirectory() as data,
        open_workspace(Settings(data_dir=Path(data)), Origin.local(repo)) as space,
    ):
        started = time.monotonic()
        cause = locate_cause(space, read(issue), Conclusion(), History())
        seconds = time.monotonic() - started
    return [place.path for place in cause.locations] if cause else [], seconds


def measure(cases_file: Path, repos: Path) -> None:
    cases = [json.loads(line) for line in cases_file.read_text(encoding="utf-8").splitlines()]
    first = among_five = silent = 0
    for case in cases:
        folder = repos / case["id"]
        if not (folder / "repo").exists():
            materialize = cases_file.with_name("materialize")
            subprocess.run([materialize, cases_file, case["id"], folder], check=True)
        files, seconds = places(
            IssueSnapshot(title=case["title"], body=case["body"]), folder / "repo"
        )
        rank = next((n for n, path in enumerate(files, 1) if path in case["fix_files"]), None)
        print(f"{case['id']:24} {rank or '-':>2} of {len(files)}  {seconds:.1f} s")
        first += rank == 1
        among_five += rank is not None
        silent += not files
    print(
        f"{cases_file.name}: {len(cases)} cases, top1 {first}, top5 {among_five}, silent {silent}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("cases", type=Path, help="the folder of cases")
    parser.add_argument("--repos", type=Path, help="keep each case in DIR/ID, and reuse it")
    arguments = parser.parse_args()
    if missing := [name for name in SETS if not (arguments.cases / name).is_file()]:
        parser.error(f"{arguments.cases} has no {missing[0]}. Give the folder of cases.")
    with tempfile.TemporaryDirectory() as scratch:
        for name in SETS:
            measure(arguments.cases.resolve() / name, arguments.repos or Path(scratch))


if __name__ == "__main__":
    main()
