"""Runs `verdict doctor --repo` on real repositories, with no configuration.

    python benchmarks/applications.py CLONES [NAME ...] [--logs DIR]

CLONES holds a clone of each repository in `applications.tsv`, named as after the slash. One counts
if its main project installs and passes one of its own tests, with its own fixtures.
"""

import argparse
import csv
import subprocess
import sys
import time
from pathlib import Path

LIST = Path(__file__).with_suffix(".tsv")


def attempt(clone: Path, logs: Path | None) -> tuple[bool, str]:
    command = [sys.executable, "-m", "bot", "doctor", "--repo", clone]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if logs:
        logs.mkdir(parents=True, exist_ok=True)
        (logs / f"{clone.name}.log").write_text(done.stdout, encoding="utf-8")
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    telling = (line for line in lines if line.startswith("FAIL") or "Existing test" in line)
    first = next(telling, lines[-1])
    return first.startswith("ok"), first


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clones", type=Path, metavar="CLONES")
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--logs", type=Path, help="keep the doctor's output here")
    arguments = parser.parse_args()
    rows = csv.DictReader(LIST.read_text(encoding="utf-8").splitlines(), delimiter="\t")
    results = []
    for name in arguments.names or [row["repository"].partition("/")[2] for row in rows]:
        started = time.monotonic()
        passed, line = attempt(arguments.clones / name, arguments.logs)
        results.append(passed)
        print(f"{name:32}{time.monotonic() - started:5.0f} s  {line[:200]}", flush=True)
    print(f"{sum(results)} of {len(results)}")


if __name__ == "__main__":
    main()
