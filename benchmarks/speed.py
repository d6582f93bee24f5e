"""Times a warm `verdict run` beside the same work done the plain way.

    python benchmarks/speed.py REPO ISSUE [REPO ISSUE ...] [--rounds N]

The plain way makes two clones, and in each runs the report's own set-up lines (a new venv and pip,
or a frozen install and the build) and then its test. That is outside any sandbox, so give only
repositories and issues that you trust. One untimed round fills both ways' caches, and the timed
rounds take turns. Figures are medians. Linux only.
"""

import argparse
import ctypes
import json
import os
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from statistics import median

from bot.support.files import remove_tree
from bot.workspace.languages.python.interpreters import installed

PR_SET_CHILD_SUBREAPER = 36
GLOBAL_INSTALL = "npm install --global"  # Done once on a machine, so not timed.


def timed(work: Callable[[], None]) -> tuple[float, float]:
    """Wall and CPU seconds."""

    def cpu() -> float:
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    os.sync()  # Or one way would pay for the other's writes.
    cpu_before, started = cpu(), time.monotonic()
    work()
    return time.monotonic() - started, cpu() - cpu_before


class Subject:
    def __init__(self, repo: Path, issue: Path, scratch: Path) -> None:
        self.repo, self.issue, self.scratch = repo, issue, scratch
        self.reports: list[dict] = []
        folders = [scratch / "npm/bin", *(python.program.parent for python in installed())]
        self.plain_env = os.environ | {
            "PATH": os.pathsep.join([*map(str, folders), os.environ["PATH"]]),
            "CI": "true",
            "PIP_CACHE_DIR": str(scratch / "pip"),
            "npm_config_prefix": str(scratch / "npm"),
            "npm_config_store_dir": str(scratch / "store"),
        }

    def verdict(self) -> None:
        out = self.scratch / f"report-{len(self.reports)}"
        command = [sys.executable, "-m", "bot", "run", "--repo", self.repo, "--issue", self.issue]
        env = os.environ | {"VERDICT_DATA_DIR": str(self.scratch / "data"), "VERDICT_MODEL": ""}
        subprocess.run([*command, "--out", out], env=env, check=True, capture_output=True)
        self.reports.append(json.loads((out / "report.json").read_text(encoding="utf-8")))
        if (verdict := self.reports[-1]["verdict"]) != "reproduced":
            sys.exit(f"{self.issue} is {verdict}. Choose an issue that Verdict reproduces.")

    def install_tools(self) -> None:
        for line in self.reports[0]["reproduction"]["setup"]:
            if line.startswith(GLOBAL_INSTALL):
                subprocess.run(
                    line, shell=True, env=self.plain_env, check=True, capture_output=True
                )

    def plain(self) -> None:
        test = self.reports[0]["reproduction"]
        setup = [line for line in test["setup"] if not line.startswith((GLOBAL_INSTALL, "git "))]
        # Status 1 is a failed test. Any other would mean that less work was done.
        script = "\n".join([*setup, f"{shlex.join(test['command'])} && exit 9 || test $? = 1"])
        for name in ("first", "second"):
            clone = self.scratch / "clones" / name
            subprocess.run(["git", "clone", "--quiet", self.repo, clone], check=True)
            for path, text in test["files"].items():
                (clone / path).parent.mkdir(parents=True, exist_ok=True)
                (clone / path).write_text(text, encoding="utf-8")
            command = ["sh", "-ec", script]
            done = subprocess.run(command, cwd=clone, env=self.plain_env, capture_output=True)
            if done.returncode:
                sys.exit(f"The plain way went wrong:\n{(done.stdout + done.stderr).decode()}")


def compare(subject: Subject, rounds: int) -> None:
    subject.verdict()
    subject.install_tools()
    subject.plain()
    ours, plain = [], []
    for _ in range(rounds):
        remove_tree(subject.scratch / "clones")
        ours.append(timed(subject.verdict))
        plain.append(timed(subject.plain))

    print(f"{subject.repo} (load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores)")
    for index, kind in enumerate(("wall", "CPU")):
        first, second = (median(each[index] for each in way) for way in (ours, plain))
        print(f"  {kind:5} Verdict {first:5.1f} s   plain {second:5.1f} s   {first / second:.2f} x")
    stages = [report["appendix"]["cost"]["stage_seconds"] for report in subject.reports[1:]]
    for name in stages[0]:
        print(f"  {median(each.get(name, 0) for each in stages):5.1f} s  {name}")
    rest = median(wall - sum(each.values()) for (wall, _), each in zip(ours, stages, strict=True))
    print(f"  {rest:5.1f} s  Start-up and writing the files", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("paths", type=Path, nargs="+", metavar="REPO ISSUE")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if len(arguments.paths) % 2 or arguments.rounds < 1:
        parser.error("give an issue file after each repository, and at least one round")
    # A sandbox's first process outlives its parent. Its CPU time counts only if it comes here.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    paths = [path.resolve() for path in arguments.paths]
    for repo, issue in zip(paths[::2], paths[1::2], strict=True):
        with tempfile.TemporaryDirectory() as scratch:
            compare(Subject(repo, issue, Path(scratch)), arguments.rounds)


if __name__ == "__main__":
    main()
