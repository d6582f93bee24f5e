"""How time and memory grow with the issue, the repository and the queue.

    python benchmarks/growth.py [SUBJECT ...] [--times 1 10] [--database sqlite|postgresql]

Each figure comes from a new process. Time is the CPU time of the work and of all that it starts,
without imports and set-up, and without a PostgreSQL server's. Memory is the peak of the largest
process. A whole triage has large fixed costs, which can hide a quadratic part at ten times: so
some parts are also measured alone, and `--times 10 100` looks further.
Exits with 1 if either grows faster than the input. Linux only.
"""

import argparse
import asyncio
import ctypes
import itertools
import logging
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from multiprocessing import get_context
from pathlib import Path

from bot.config.settings import Settings
from bot.enrich.type_rules import classify
from bot.issue import file as issue_file
from bot.issue.reading.read import read
from bot.issue.snapshot import Comment, IssueSnapshot
from bot.queue.engine import running
from bot.queue.jobs import Job, JobQueue
from bot.store.database import connect
from bot.store.inbox import Delivery, Inbox
from bot.support.files import remove_tree
from bot.triage.pipeline import triage
from bot.workspace.origin import Origin
from examples import project
from handlers.requests import TriageRequest
from report_formats.model import Verdict
from tests.support.postgres import running_postgres

PR_SET_CHILD_SUBREAPER = 36
NOISE = 1.2  # Work that is exactly linear would otherwise fail half the time.
CRASH = Path(project.__file__).with_name("demo_issues") / "crash.md"

Work = Callable[[], None]

_REMARKS = """
On day {n} the job in `src/durations/reading.py` ran `parse("{n}h")` for host-{n}, and all was well.

```text
2024-01-01 00:00:00 INFO worker-{n} took {n} ms
```
"""
_MODULE = '''\
"""Part {n} of the library."""


class Span{n}:
    def __init__(self, seconds):
        self.seconds = seconds
{methods}'''
_METHOD = """
    def words_{n}(self, last=None):
        words = [str(part) for part in divmod(self.seconds, {n} + 1)]
        return ", ".join(words) if last is None else last
"""


def _issue(times: int) -> IssueSnapshot:
    crash = issue_file.read(CRASH)
    remarks = (_REMARKS.format(n=n) for n in itertools.count())
    body = crash.body
    while len(body) < 3000 * times:
        body += next(remarks)
    comments = tuple(Comment(body=next(remarks), role="author") for _ in range(3 * times))
    return crash.model_copy(update={"body": body, "comments": comments})


def _triage(settings: Settings, issue_times: int, repository_times: int) -> Work:
    repo = project.build(settings.data_dir.parent / "repo")
    methods = "".join(_METHOD.format(n=n) for n in range(25))
    for commit in range(20 * repository_times):
        numbers = range(10 * commit, 10 * commit + 10)
        name = f"src/durations/group_{commit}/part_{{}}.py"
        repo.commit({name.format(n): _MODULE.format(n=n, methods=methods) for n in numbers})
    issue = _issue(issue_times)

    def work() -> None:
        report = triage(issue, Origin.local(repo.path), settings).report
        assert report.verdict is Verdict.REPRODUCED, report.verdict

    return work


def issue(times: int, settings: Settings) -> Work:
    """A whole triage. Usual: 3 kB of text and 3 comments."""
    return _triage(settings, times, 1)


def reading(times: int, _settings: Settings) -> Work:
    """Reading and classifying that issue, and nothing else, 20 times over."""
    snapshot = _issue(times)

    def work() -> None:
        for _ in range(20):
            classify(snapshot, read(snapshot))

    return work


def repository(times: int, settings: Settings) -> Work:
    """A whole triage. Usual: 200 modules of 100 lines, from 20 commits."""
    return _triage(settings, 1, times)


def _requests(times: int) -> list[TriageRequest]:
    return [
        TriageRequest(installation_id=1, repository_id=n % 5, repository="acme/x", number=n)
        for n in range(200 * times)
    ]


def queue(times: int, settings: Settings) -> Work:
    """A worker empties the inbox and the queue of jobs that do nothing. Usual: 200."""
    engine, requests = connect(settings), _requests(times)
    jobs, ran = JobQueue(engine), set()

    class DoNothing:
        async def take(self, delivery: str, request: dict[str, object]) -> None:
            await asyncio.to_thread(jobs.enqueue, delivery, TriageRequest(**request))

        async def index(self, delivery: str, request: dict[str, object]) -> None:
            pass

        async def run(self, job: Job, step: object) -> None:
            ran.add(job.number)

    def work() -> None:
        Inbox(engine).store([Delivery.of(f"delivery-{each.number}", each) for each in requests])
        wide = settings.model_copy(update={"jobs_at_once": 32})
        with running(wide, engine, DoNothing()):
            while len(ran) < len(requests):
                time.sleep(0.2)

    return work


SUBJECTS = {each.__name__: each for each in (issue, reading, repository, queue)}


def cpu_seconds() -> float:
    """Of this process, and of all those below it that have ended."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + usage.ru_utime + usage.ru_stime


def measure(subject: str, times: int, database_url: str | None) -> tuple[float, float]:
    """CPU seconds and megabytes."""
    logging.basicConfig(level=logging.ERROR)
    # A sandbox's first process outlives its parent. Its CPU time counts only if it comes here.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    scratch = Path(tempfile.mkdtemp(prefix="verdict-growth-"))
    try:
        settings = Settings(data_dir=scratch / "data", DATABASE_URL=database_url, model=None)
        work = SUBJECTS[subject](times, settings)
        before = cpu_seconds()
        work()
        seconds = cpu_seconds() - before
    finally:
        remove_tree(scratch)
    whose = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    return seconds, max(resource.getrusage(each).ru_maxrss for each in whose) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("subjects", nargs="*", metavar="SUBJECT", help=", ".join(SUBJECTS))
    parser.add_argument("--times", type=int, nargs=2, default=[1, 10])
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    arguments = parser.parse_args()
    if unknown := set(arguments.subjects) - set(SUBJECTS):
        parser.error(f"no such subject: {', '.join(unknown)}")
    limit, missed = NOISE * arguments.times[1] / arguments.times[0], False
    with ExitStack() as stack:
        postgres = arguments.database == "postgresql" and stack.enter_context(running_postgres())
        processes = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
        stack.enter_context(processes)
        for name in arguments.subjects or SUBJECTS:
            (seconds, memory), (more_seconds, more_memory) = (
                processes.submit(
                    measure, name, times, postgres.new_database() if postgres else None
                ).result()
                for times in arguments.times
            )
            is_met = max(more_seconds / seconds, more_memory / memory) <= limit
            missed |= not is_met
            print(
                f"{'met   ' if is_met else 'MISSED'} {name:<10} "
                f"{seconds:6.2f} to {more_seconds:6.2f} s ({more_seconds / seconds:4.1f} x)   "
                f"{memory:4.0f} to {more_memory:4.0f} MB ({more_memory / memory:3.1f} x)   "
                f"load {os.getloadavg()[0]:.1f}",
                flush=True,
            )
    sys.exit(missed)


if __name__ == "__main__":
    main()
