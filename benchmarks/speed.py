"""Times a warm `verdict run` beside the same work done the plain way.

    python -m benchmarks.speed REPO ISSUE [--script FILE] [--rounds N] [--commits N]

The plain way makes two clones, and in each runs the report's own set-up lines (a new venv and pip,
or a frozen install and the build) and then its test. If the report has no test, it makes one clone
and only installs it. That is outside any sandbox, so give only repositories and issues that you
trust. One untimed round fills both ways' caches, and the timed rounds take turns. Figures are
medians, and leave bisection out. A script is a JSON list of a model's answers, each a list of
[tool, arguments]. `--commits` then runs the test at so many earlier commits, as a bisection does.
Linux only.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from bot.config.settings import Settings
from bot.support.files import disk_usage, remove_tree
from bot.triage.stored_test import stored_candidate
from bot.verify.trials import run_once
from bot.workspace.languages.python.interpreters import installed
from bot.workspace.origin import Origin
from bot.workspace.workspace import open_workspace
from report_formats.model import Report
from tests.support.scripted_model import ScriptedModel

GLOBAL_INSTALL = "npm install --global"  # Done once on a machine, so not timed.
BISECTING = "Bisecting"


def timed(work: Callable[[], None]) -> float:
    os.sync()  # Or one way would pay for the other's writes.
    started = time.monotonic()
    work()
    return time.monotonic() - started


class Subject:
    def __init__(self, repo: Path, issue: Path, script: Path | None, scratch: Path) -> None:
        self.repo, self.issue, self.scratch = repo, issue, scratch
        self.answers = json.loads(script.read_text(encoding="utf-8")) if script else None
        self.settings = Settings(data_dir=scratch / "data")
        self.reports: list[Report] = []
        self.setup: list[str] = []

    def verdict(self) -> None:
        out = self.scratch / f"report-{len(self.reports)}"
        command = [sys.executable, "-m", "bot", "run", "--repo", self.repo, "--issue", self.issue]
        env = os.environ | {"VERDICT_DATA_DIR": str(self.settings.data_dir), "VERDICT_MODEL": ""}
        with ExitStack() as stack:
            if self.answers:
                model = stack.enter_context(ScriptedModel(*self.answers))
                env |= {"VERDICT_MODEL": "scripted", "VERDICT_MODEL_BASE_URL": model.url}
            subprocess.run([*command, "--out", out], env=env, check=True, capture_output=True)
        self.reports.append(Report.model_validate_json((out / "report.json").read_bytes()))

    def prepare_plain(self) -> None:
        with open_workspace(self.settings, Origin.local(self.repo)) as space:
            lines = space.bench(space.base.commit).project.setup
        test = self.reports[0].reproduction
        for line in test.setup if test else lines:
            if line.startswith(GLOBAL_INSTALL):
                self.shell(line, self.scratch)
            elif test or not re.search(r"\bbuild\b", line):
                self.setup.append(line)

    def plain(self) -> None:
        test = self.reports[0].reproduction
        for name in ("first", "second") if test else ("first",):
            clone = self.scratch / "clones" / name
            subprocess.run(["git", "clone", "--quiet", self.repo, clone], check=True)
            for path, text in test.files.items() if test else ():
                (clone / path).parent.mkdir(parents=True, exist_ok=True)
                (clone / path).write_text(text, encoding="utf-8")
            self.shell("\n".join([*self.setup, self.failing_test()]), clone)

    def failing_test(self) -> str:
        """Status 1 is a failed test. Any other would mean that less work was done."""
        test = self.reports[0].reproduction
        return f"{shlex.join(test.command)} && exit 9 || test $? = 1" if test else ""

    def shell(self, script: str, folder: Path) -> None:
        """With the runtimes that Verdict used."""
        folders = [self.scratch / "npm/bin", *self.settings.data_dir.glob("runtimes/*/prefix/bin")]
        folders += [Path(python.prefix, "bin") for python in installed()]
        env = os.environ | {
            "PATH": os.pathsep.join([*map(str, folders), os.environ["PATH"]]),
            "CI": "true",
            "PIP_CACHE_DIR": str(self.scratch / "pip"),
            "npm_config_prefix": str(self.scratch / "npm"),
            "npm_config_store_dir": str(self.scratch / "store"),
        }
        for prefix in self.settings.data_dir.glob("runtimes/nodejs@*/prefix"):
            env["npm_config_nodedir"] = str(prefix)  # As for Verdict, no headers are downloaded.
        done = subprocess.run(["sh", "-ec", script], cwd=folder, env=env, capture_output=True)
        if done.returncode:
            sys.exit(f"The plain way went wrong:\n{(done.stdout + done.stderr).decode()}")


def compare(subject: Subject, rounds: int) -> None:
    cold = timed(subject.verdict)
    subject.prepare_plain()
    subject.plain()
    ours, plain = [], []
    for _ in range(rounds):
        remove_tree(subject.scratch / "clones")
        ours.append(timed(subject.verdict))
        plain.append(timed(subject.plain))

    stages = [report.appendix.cost.stage_seconds for report in subject.reports[1:]]
    pairs = list(zip(ours, stages, strict=True))
    first, second = median(wall - each.get(BISECTING, 0) for wall, each in pairs), median(plain)
    print(f"{subject.repo}: {subject.reports[-1].verdict} (load {os.getloadavg()[0]:.1f})")
    print(f"  Verdict {first:.1f} s, plain {second:.1f} s: {first / second:.2f} x")
    for name in stages[0]:
        print(f"  {median(each.get(name, 0) for each in stages):5.1f} s  {name}")
    rest = median(wall - sum(each.values()) for wall, each in pairs)
    print(f"  {rest:5.1f} s  Start-up and writing the files")
    print(f"  The first, untimed run took {cold:.1f} s", flush=True)


def step_through(subject: Subject, commits: int) -> None:
    candidate, kept = (
        stored_candidate(subject.reports[0]),
        subject.settings.data_dir / "environments",
    )
    if not candidate:
        sys.exit("--commits needs a report with a failing test.")
    activate = [line.partition("&& ")[2] for line in subject.setup if "-m venv" in line]
    script, clone = "\n".join([*activate, subject.failing_test()]), subject.scratch / "clones/first"
    bare = median(timed(lambda: subject.shell(script, clone)) for _ in range(3))
    for layer in kept.glob("*.*"):  # Those of the bisection that has already run.
        remove_tree(layer)
    steps = []
    with open_workspace(subject.settings, Origin.local(subject.repo)) as space:
        run_once(space.bench(space.base.commit), candidate)
        for commit in space.mirror.mainline(space.base.commit, limit=commits)[1:]:
            started, before = time.monotonic(), set(kept.iterdir())
            run_once(space.bench(commit.sha), candidate)
            if all(folder.suffix for folder in set(kept.iterdir()) - before):
                steps.append(time.monotonic() - started)
    print(f"  {commits} commits take {disk_usage([kept]) / 1e6:.0f} MB of environments")
    if steps:
        print(f"  {len(steps)} steps installed nothing, and took {median(steps):.1f} s each.")
        print(f"  A bare run took {bare:.1f} s: {median(steps) / bare:.2f} x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines())
    parser.add_argument("repo", type=Path, metavar="REPO")
    parser.add_argument("issue", type=Path, metavar="ISSUE")
    parser.add_argument("--script", type=Path, metavar="FILE")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--commits", type=int, default=0)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="for caches, to use again")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("give at least one round")
    with tempfile.TemporaryDirectory() as scratch:
        paths = arguments.repo.resolve(), arguments.issue.resolve()
        subject = Subject(*paths, arguments.script, arguments.keep or Path(scratch))
        remove_tree(subject.scratch / "clones")
        compare(subject, arguments.rounds)
        if arguments.commits:
            step_through(subject, arguments.commits)


if __name__ == "__main__":
    main()
