"""A worker of the App: the queue, with the App's work and chores."""

import asyncio
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Engine

from bot.app.ahead import EVERY_SECONDS, InstallingAhead
from bot.app.context import Services
from bot.app.missed_deliveries import MissedDeliveries
from bot.app.page_checks import PageChecks
from bot.app.upkeep import Upkeep
from bot.app.workflows import AppWorkload
from bot.config.settings import Settings
from bot.github.api.app import App
from bot.queue.chores import Chore
from bot.queue.engine import running
from bot.queue.workflows import sleep_briefly
from bot.store.inbox import Inbox
from bot.triage.pipeline import model_investigator
from bot.workspace import room
from bot.workspace.sandbox import SandboxError, probe
from bot.workspace.sandbox.caps import can_watch_memory
from bot.workspace.sandbox.cgroups import delegated
from bot.workspace.sandbox.protocol import SandboxMissingError
from bot.workspace.storage import Storage

log = logging.getLogger(__name__)


@contextmanager
def working(settings: Settings, engine: Engine) -> Iterator[None]:
    model_investigator(settings, threading.Event())  # A wrong setting would fail every job.
    try:
        with room.blaming(settings.data_dir):
            Storage(settings.data_dir).make_room()
            probe(settings.data_dir, settings.sandbox)
    except SandboxMissingError as error:
        log.warning("No code will be run, and each report will say so. %s", error)
    except SandboxError as error:
        log.error("Jobs that need to run code will wait until the sandbox works. %s", error)
    else:
        _say_caps(settings)
    upkeep, pages = Upkeep(settings, engine), PageChecks(engine)
    missed = MissedDeliveries(App(settings), Inbox(engine))  # An App's caches serve one thread.
    ahead = InstallingAhead(Services(settings, App(settings), engine))
    with running(
        settings,
        engine,
        AppWorkload(settings, App(settings, sleep=sleep_briefly), engine),
        Chore("look for missed deliveries", lambda: asyncio.run(missed.recover()), 300),
        Chore("check the pages", lambda: asyncio.run(pages.run(App(settings))), 3600),
        Chore("clear up", upkeep.clear_removed, 5),
        Chore("install ahead of time", ahead.run, EVERY_SECONDS, waits_first=True),
        Chore("delete old jobs", upkeep.expire, 3600),
    ):
        yield


def _say_caps(settings: Settings) -> None:
    memory, disk = (
        size.human_readable(decimal=True) for size in (settings.job_memory, settings.job_disk)
    )
    if settings.sandbox:
        log.warning(
            "In containers, %s of memory is the cap for each command and not for a whole job, "
            "which may run two at once. A job may use %s of disk.",
            memory,
            disk,
        )
    elif delegated():
        log.info("A job may use %s of memory, in a cgroup, and %s of disk.", memory, disk)
    elif not can_watch_memory():
        log.warning(
            "/proc hides other processes here, so VERDICT_JOB_MEMORY may not hold and only each "
            "process is capped. Cap the worker's service instead. A job may use %s of disk.",
            disk,
        )
    else:
        log.info("A job may use %s of memory and %s of disk. Both are polled.", memory, disk)
