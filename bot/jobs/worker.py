"""The worker's side of the queue."""

import fcntl
import itertools
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dbos import DBOS, DBOSPortableJSONSerializer

from bot.github.app import App
from bot.jobs.database import APPLICATION, INTAKE, TRIAGE, VERSION
from bot.jobs.steps import Steps
from bot.jobs.workflows import register_workflows
from bot.settings import Settings
from bot.triage.pipeline import model_investigator
from bot.workspace.sandbox import SandboxError, probe

log = logging.getLogger(__name__)

_JOBS_AT_ONCE = 2
_CHECKS_AT_ONCE = 16
_POLL_SECONDS = 0.25


@contextmanager
def working(settings: Settings, app: App, database_url: str) -> Iterator[None]:
    """Run jobs in the background. Leaving interrupts them, and the next start resumes them.

    Enter this outside an event loop. dbos then runs jobs on a loop of its own, where they cannot
    hold up a webhook and where it cancels them when it stops.
    """
    model_investigator(settings, threading.Event())  # A wrong setting would fail every job.
    try:
        probe(settings.data_dir, settings.sandbox)
    except SandboxError as error:
        log.warning("No code will be run, and each report will say so. %s", error)

    with _worker_name(settings.data_dir) as name:
        DBOS(
            config={
                "name": APPLICATION,
                "application_version": VERSION,
                "executor_id": name,
                "system_database_url": database_url,
                "serializer": DBOSPortableJSONSerializer(),
                "log_level": "WARNING",
            }
        )
        try:
            register_workflows(Steps(settings, app))
            DBOS.launch()
            DBOS.register_queue(
                INTAKE, worker_concurrency=_CHECKS_AT_ONCE, polling_interval_sec=_POLL_SECONDS
            )
            DBOS.register_queue(
                TRIAGE,
                worker_concurrency=_JOBS_AT_ONCE,
                partition_concurrency=1,  # A partition is an issue.
                polling_interval_sec=_POLL_SECONDS,
            )
            log.info("Taking jobs as %s.", name)
            yield
        finally:
            DBOS.destroy(destroy_registry=True)


@contextmanager
def _worker_name(data_dir: Path) -> Iterator[str]:
    """Hold the first name that no live worker holds.

    dbos resumes the unfinished jobs of the name it starts under, so a restarted worker needs its
    old name, and two live workers with one name would run a job twice.
    """
    for number in itertools.count(1):
        name = f"worker-{number}"
        with (data_dir / f"{name}.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            yield name
            return
