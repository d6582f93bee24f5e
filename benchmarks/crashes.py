"""Kill processes at random while GitHub fails, then count each issue's comments and labels.

python -m benchmarks.crashes sqlite|postgresql
"""

import argparse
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
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

from bot.config.options import RepositoryConfig
from bot.issue import file as issue_file
from bot.queue.jobs import LEASE_SECONDS, JobQueue
from bot.store.job_state import JobState
from examples import project
from examples.stage import ISSUES
from examples.story import RIGHT_LABELS
from report_formats.model import Verdict
from tests.fake_github.deployment import Deployment
from tests.fake_github.server import FakeGitHub
from tests.support.jobs import SMALL_PROJECT
from tests.support.postgres import running_postgres
from tests.support.repos import Repo

_BACKLOG = 10
_LABELS = RepositoryConfig().labels
VERDICT_LABELS = {getattr(_LABELS, each, _LABELS.needs_info) for each in Verdict}


class Trial:
    def __init__(self, github, verdict, options, postgres):
        self.postgres = postgres
        self.github, self.verdict, self.options = github, verdict, options
        self.dice = random.Random(options.seed)
        self.right = []  # Each issue, with the label that it should get.
        self.kills = Counter()
        self.resent = 0
        self.lost_machines = {}  # When each died, by the name of its worker.
        self.running = {}  # Each process's role and data folder.

    def plan(self):
        """The demo's issues on its project, and its vague one on four with nothing to install."""
        real = self.github.add_repository("example/durations")
        project.build(self.verdict.git_dir / "example/durations.git")
        plain = [self.github.add_repository(f"example/notes-{n}") for n in range(4)]
        for repository in plain:
            Repo(self.verdict.git_dir / f"{repository.full_name}.git").commit(SMALL_PROJECT)
        names, count = list(RIGHT_LABELS), self.options.real
        wanted = [(real, names[n % len(names)]) for n in range(count)]
        wanted += [(plain[n % len(plain)], "vague") for n in range(self.options.issues - count)]
        self.dice.shuffle(wanted)
        return wanted

    def open_issue(self, repository, name):
        text = issue_file.read(ISSUES / f"{name}.md")
        issue = repository.add_issue(text.title, text.body, f"reporter-{len(self.right)}")
        self.right.append((issue, RIGHT_LABELS[name]))
        payload, delivery = self.github.opened_payload(issue), str(uuid.uuid4())
        while self.github.deliver("issues", payload, delivery) != 202:  # Never once acknowledged.
            self.resent += 1
            time.sleep(0.5)
        time.sleep(0.2)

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

    def run(self):
        mishaps = [self.kill_one] * self.options.kills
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

    def takeover_seconds(self):
        """From the loss of a machine to the line that says that its job is queued again."""
        return [
            datetime.fromisoformat(line["time"]).timestamp() - died
            for line in self.verdict.logged()
            for name, died in self.lost_machines.items()
            if "taken from" in line["message"] and name in line["message"]
        ]

    def faults(self):
        for issue, label in self.right:
            comments, labels = len(issue.comments), VERDICT_LABELS & set(issue.labels)
            if (comments, labels) != (1, {label}):
                where = f"{issue.repository.full_name}#{issue.number}"
                yield f"{where} has {comments} comments and {sorted(labels)}, not 1 and {label}."
        for job in JobQueue(self.verdict.engine).find():
            if job.state is not JobState.DONE:
                yield f"{job} is {job.state}: {job.error}"
        for role, disk in self.running.values():
            if role == "worker" and (left := list(disk.glob("checkouts/*"))):
                yield f"{len(left)} checkouts were left behind."


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", choices=["sqlite", "postgresql"])
    parser.add_argument("--issues", type=int, default=200)
    parser.add_argument("--real", type=int, default=20, help="of them, with installs and tests")
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--failing", type=float, default=0.1, help="share of GitHub's answers")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--log", type=Path, help="keep the processes' log here")
    parser.add_argument("--stalls", action="store_true", help="pause a worker, stop PostgreSQL")
    options = parser.parse_args()
    if options.stalls and options.database == "sqlite":
        parser.error("--stalls needs postgresql")

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="verdict-crashes-")))
        github = stack.enter_context(FakeGitHub())
        environment, server = github.environment(), None
        if options.database == "postgresql":
            server = stack.enter_context(running_postgres(durable=True))
            environment["DATABASE_URL"] = server.new_database()
        verdict = stack.enter_context(Deployment(folder, environment))
        if options.log:
            stack.callback(shutil.copy, verdict.log, options.log)
        trial, began = Trial(github, verdict, options, server), time.monotonic()
        trial.run()

        jobs, faults = JobQueue(verdict.engine).find(), list(trial.faults())
        print(f"{len(trial.right)} issues, {len(jobs)} jobs, {time.monotonic() - began:.0f} s")
        print(f"Labels wanted: {dict(Counter(label for _, label in trial.right))}")
        print(f"Kills: {dict(trial.kills)}. Jobs interrupted: {sum(job.deaths for job in jobs)}")
        print(f"GitHub calls: {len(github.calls)}, of which {github.spoiled} failed")
        print(f"Unacknowledged deliveries sent again: {trial.resent}")
        if seconds := trial.takeover_seconds():
            print(
                f"Jobs of lost machines: {len(seconds)}, the slowest taken in {max(seconds):.0f} s"
            )
        print(*faults or ["Every issue has exactly one comment and the right label."], sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
