"""Kill processes and break the machine while GitHub fails, then check each issue's answer.

python -m benchmarks.crashes sqlite|postgresql

It needs root, to mount a small disk in a mount namespace of its own.
"""

import argparse
import itertools
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from uv import find_uv_bin

from benchmarks.crash_checks import faults_seen, problems, takeover_seconds
from bot.issue import file as issue_file
from bot.queue.jobs import LEASE_SECONDS, JobQueue
from bot.queue.runs import LONGEST_PAUSE
from bot.store.job_state import JobState
from bot.store.metrics import Totals
from bot.support.files import remove_tree
from examples import project
from examples.stage import ISSUES
from examples.story import RIGHT_LABELS
from tests.fake_github.deployment import Deployment
from tests.fake_github.server import FakeGitHub
from tests.support.faults import DAMAGE, Registry, fill
from tests.support.jobs import SMALL_PROJECT
from tests.support.postgres import running_postgres
from tests.support.repos import Repo

_BACKLOG = 10
_DISK = "size=700M"
_WHEELS = ("flit_core>=3.9,<4", "pytest", "exceptiongroup", "tomli", "typing_extensions")
_WHEELS += ("setuptools<80",)  # Verdict adds it to an environment.
_UNSHARED = "CRASHES_UNSHARED"


class Trial:
    def __init__(self, github, verdict, options, postgres, registry):
        self.postgres, self.registry = postgres, registry
        self.disk = verdict.data_dir.parent
        self.problems = []
        self.copies = itertools.count(1)
        self.github, self.verdict, self.options = github, verdict, options
        self.dice = random.Random(options.seed)
        self.right = []  # Each issue, with its name in the demo.
        self.kills = Counter()
        self.resent = 0
        self.lost_machines = {}  # When each died, by the name of its worker.
        self.running = {}  # Each process's role and data folder.

    def plan(self):
        """The demo's issues on its project, and its vague one on four with nothing to install."""
        real = self.real = self.add_project("durations")
        plain = [self.github.add_repository(f"example/notes-{n}") for n in range(4)]
        for repository in plain:
            Repo(self.verdict.git_dir / f"{repository.full_name}.git").commit(SMALL_PROJECT)
        names, count = list(RIGHT_LABELS), self.options.real
        vague = self.options.issues - count - sum(self.options.faults)  # Each opens its own.
        wanted = [(real, names[n % len(names)]) for n in range(count)]
        wanted += [(plain[n % len(plain)], "vague") for n in range(vague)]
        self.dice.shuffle(wanted)
        return wanted

    def add_project(self, name):
        project.build(self.verdict.git_dir / f"example/{name}.git")
        return self.github.add_repository(f"example/{name}")

    def open_issue(self, repository, name):
        text = issue_file.read(ISSUES / f"{name}.md")
        issue = repository.add_issue(text.title, text.body, f"reporter-{len(self.right)}")
        self.right.append((issue, name))
        payload, delivery = self.github.opened_payload(issue), str(uuid.uuid4())
        while self.github.deliver("issues", payload, delivery) != 202:  # Never once acknowledged.
            self.resent += 1
            time.sleep(0.5)
        time.sleep(0.2)
        return issue

    def start(self, role, disk=None):
        if disk is None:
            shared = self.options.database == "sqlite"
            disk = self.verdict.data_dir.with_name("data" if shared else f"data-{uuid.uuid4()}")
        self.verdict.environment["VERDICT_DATA_DIR"] = str(disk)
        self.running[self.verdict.start(role)] = role, disk
        self.github.webhook_url = self.verdict.webhook_url

    def kill_one(self):
        """On PostgreSQL, every third worker that dies takes its disk with it."""
        process = self.dice.choice(list(self.running))
        role, disk = self.running.pop(process)
        self.verdict.stop(process, subprocess.Popen.kill)
        self.kills[role] += 1
        if self.options.database != "sqlite" and role == "worker" and self.kills[role] % 3 == 0:
            self.lost_machines[f"-{process.pid}-"] = time.time()
            remove_tree(disk)
            disk = None
        self.start(role, disk)

    def pause_a_worker(self):
        """In the middle of a job, until another worker has finished that job."""
        queue = JobQueue(self.verdict.engine)
        job = self.verdict.wait_for(lambda: queue.find(states=[JobState.RUNNING]))[0]
        process = next(each for each in self.running if f"-{each.pid}-" in job.worker)
        process.send_signal(signal.SIGSTOP)
        self.lost_machines[job.worker] = time.time()
        try:
            self.verdict.wait_for(lambda: queue.get(job.id).state is JobState.DONE)
        finally:
            process.send_signal(signal.SIGCONT)

    def stop_the_database(self):
        """For longer than a lease, while jobs run."""
        self.verdict.wait_for(lambda: JobQueue(self.verdict.engine).load().running)
        self.postgres.stop()
        time.sleep(LEASE_SECONDS + 10)
        self.postgres.start()

    def job_of(self, issue, **state):
        where = {"repository_id": issue.repository.id, "number": issue.number}
        queue = JobQueue(self.verdict.engine)
        return self.verdict.wait_for(lambda: queue.find(**where, **state))[0]

    def begin_a_triage(self):
        """Return once an issue that needs installs and tests is some way into its job."""
        job = self.job_of(self.open_issue(self.real, "crash"))
        self.verdict.wait_for(lambda: JobQueue(self.verdict.engine).get(job.id).starts)
        time.sleep(self.dice.uniform(0.5, 1.5))

    def fill_the_disk(self, number):
        """In turn, to 4 MB for a while, and to the last byte for longer than a lease.

        It takes whatever room Verdict makes.
        """
        leaving, seconds = (0, LEASE_SECONDS + 5) if number % 2 else (4 << 20, 10)
        self.begin_a_triage()
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            fill(self.disk / "filler", leaving)
            time.sleep(0.05)
        if self.verdict.get("/readyz") or not self.verdict.get("/metrics"):
            self.problems.append("On a full disk, /readyz should fail and /metrics should work.")
        (self.disk / "filler").unlink()

    def damage_the_mirrors(self, number):
        self.begin_a_triage()
        damage = list(DAMAGE.values())[number % len(DAMAGE)]
        for mirror in self.disk.glob("*/repositories/*/mirror.git"):
            with suppress(FileNotFoundError):  # It is being cloned.
                damage(mirror)

    def stop_the_registry(self, number):
        """In turn, it closes its port, and answers 503. A new repository needs it meanwhile."""
        if number % 2:
            self.registry.status = 503
        else:
            self.registry.stop()
        copy = self.add_project(f"durations-{next(self.copies)}")
        self.job_of(self.open_issue(copy, "fixed-since"), fault="registry")
        time.sleep(5)
        self.registry.status = None
        if not number % 2:
            self.registry.start()

    def run(self):
        mishaps = [self.kill_one] * self.options.kills
        kinds = (self.fill_the_disk, self.damage_the_mirrors, self.stop_the_registry)
        for mishap, times in zip(kinds, self.options.faults, strict=True):
            mishaps += [partial(mishap, number) for number in range(times)]
        self.dice.shuffle(mishaps)
        mishaps += [self.pause_a_worker, self.stop_the_database] * self.options.stalls
        wanted, rounds = self.plan(), len(mishaps) + 1
        for role in ("web", "worker", "worker"):
            self.start(role)
        self.github.hourly_limit = 10**6  # Waiting out the hour would measure nothing.
        self.github.fail_share(self.options.failing, self.options.seed)
        with ThreadPoolExecutor(1) as reporters:
            for number in range(rounds):
                opened = [
                    reporters.submit(self.open_issue, *each) for each in wanted[number::rounds]
                ]
                if number < len(mishaps):
                    time.sleep(self.dice.uniform(0, 4))
                    mishaps[number]()
                for each in opened:
                    each.result()
                # So that the kills are spread over all the work, and not over its start.
                self.verdict.wait_for(
                    lambda: JobQueue(self.verdict.engine).load().queued < _BACKLOG
                )
        self.verdict.finish_jobs()


@contextmanager
def small_disk(folder):
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", _DISK, "small", folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def download_wheels(folder):
    """What the demo's project installs, from the machine's own registry."""
    pip = [find_uv_bin(), "tool", "run", "--quiet", "--python", sys.executable, "pip"]
    subprocess.run([*pip, "download", "--quiet", "--dest", folder, *_WHEELS], check=True)
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", choices=["sqlite", "postgresql"])
    parser.add_argument("--issues", type=int, default=500)
    parser.add_argument("--real", type=int, default=20, help="of them, with installs and tests")
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument(
        "--faults", type=int, nargs=3, default=[2, 6, 2], metavar=("DISK", "MIRROR", "REGISTRY")
    )
    parser.add_argument("--failing", type=float, default=0.1, help="share of GitHub's answers")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--log", type=Path, help="keep the processes' log here")
    parser.add_argument("--stalls", action="store_true", help="pause a worker, stop PostgreSQL")
    options = parser.parse_args()
    if options.stalls and options.database == "sqlite":
        parser.error("--stalls needs postgresql")
    if options.issues < options.real + sum(options.faults):
        parser.error("--issues must cover --real, and one issue for each of --faults")
    if not os.environ.get(_UNSHARED):
        command = ["unshare", "--mount", sys.executable, "-m", __spec__.name, *sys.argv[1:]]
        os.execvpe(command[0], command, {**os.environ, _UNSHARED: "1"})

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="verdict-crashes-")))
        github = stack.enter_context(FakeGitHub())
        registry = stack.enter_context(Registry(download_wheels(folder / "wheels")))
        environment, server = github.environment(), None
        environment |= dict.fromkeys(["PIP_INDEX_URL", "UV_DEFAULT_INDEX"], registry.url)
        if options.database == "postgresql":
            server = stack.enter_context(running_postgres(durable=True))
            environment["DATABASE_URL"] = server.new_database()
        disk = stack.enter_context(small_disk(folder / "disk"))
        verdict = stack.enter_context(Deployment(folder, environment))
        verdict.data_dir = disk / "data"
        verdict.patience += LONGEST_PAUSE
        if options.log:
            stack.callback(shutil.copy, verdict.log, options.log)
        trial, began = Trial(github, verdict, options, server, registry), time.monotonic()
        trial.run()

        jobs, faults = JobQueue(verdict.engine).find(), list(problems(trial))
        print(f"{len(trial.right)} issues, {len(jobs)} jobs, {time.monotonic() - began:.0f} s")
        print(f"Labels wanted: {dict(Counter(RIGHT_LABELS[name] for _, name in trial.right))}")
        print(f"Kills: {dict(trial.kills)}. Jobs interrupted: {sum(job.deaths for job in jobs)}")
        print(f"Faults in the log: {faults_seen(trial)}")
        counts = Totals(verdict.engine).counts().items()
        ended = {label: int(n) for (name, label), n in counts if name == "machine_faults"}
        print(f"Runs that a fault ended: {ended}")
        print(f"GitHub calls: {len(github.calls)}, of which {github.spoiled} failed")
        print(f"Unacknowledged deliveries sent again: {trial.resent}")
        if seconds := takeover_seconds(trial):
            print(
                f"Jobs of lost machines: {len(seconds)}, the slowest taken in {max(seconds):.0f} s"
            )
        print(*faults or ["Every issue has exactly one comment and the right label."], sep="\n")
    print(f"CPU: {sum(os.times()[:4]):.0f} s")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
