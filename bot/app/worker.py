"""A worker: it holds a lease, runs jobs, and takes over those of workers that have died."""

import asyncio
import fcntl
import logging
import os
import secrets
import socket
import threading
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from dbos import DBOS, DBOSPortableJSONSerializer
from sqlalchemy import Engine
from sqlalchemy.exc import DBAPIError

from bot.app.inbox import move_deliveries
from bot.app.runs import POLL_SECONDS, Runner, queues_of
from bot.app.steps import Steps
from bot.app.upkeep import Upkeep
from bot.app.workflows import register_workflows
from bot.config.scrub import Scrubber
from bot.config.settings import Settings
from bot.github.app import App
from bot.github.deliveries import catch_up
from bot.queue.names import APPLICATION, VERSION
from bot.queue.schedule import Schedule
from bot.store.database import open_engine
from bot.support.files import make_data_dir
from bot.support.logs import Outage
from bot.triage.pipeline import model_investigator
from bot.workspace.sandbox import SandboxError, probe
from bot.workspace.sandbox.caps import can_watch_memory

log = logging.getLogger(__name__)

_BEAT_SECONDS = 5
_DRAIN_SECONDS = 15
_STOP_SECONDS = 3
_EXPIRY_SECONDS = 3600

Service = Callable[[], Coroutine[Any, Any, object]]


@contextmanager
def working(settings: Settings, app: App, engine: Engine) -> Iterator[None]:
    """Run jobs in the background. Leaving lets them finish for a while, then hands them back."""
    model_investigator(settings, threading.Event())  # A wrong setting would fail every job.
    try:
        probe(settings.data_dir, settings.sandbox)
    except SandboxError as error:
        log.warning("No code will be run, and each report will say so. %s", error)
    else:
        _say_caps(settings)
    services = (lambda: move_deliveries(engine), lambda: catch_up(app, engine))
    with running(
        settings, engine, lambda: register_workflows(Steps(settings, app, engine)), *services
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
    elif not can_watch_memory():
        log.warning(
            "/proc hides other processes here, so VERDICT_JOB_MEMORY may not hold and only each "
            "process is capped. Cap the worker's service instead. A job may use %s of disk.",
            disk,
        )
    else:
        log.info("A job may use %s of memory and %s of disk.", memory, disk)


@contextmanager
def running(
    settings: Settings, engine: Engine, register: Callable[[], None], *services: Service
) -> Iterator[str]:
    """Run the workflows that `register` declares, and the services. Yields the worker's name."""
    name = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(3)}"
    schedule = Schedule(engine, name)
    runner = Runner(schedule, settings.jobs_at_once, Scrubber.for_settings(settings))
    lease = _Lease(schedule, runner, settings.data_dir / "workers")
    upkeep = Upkeep(settings, engine)
    with ExitStack() as stack:
        stack.enter_context(lease.held())
        loop = stack.enter_context(_launched(engine, name, register))
        runner.register_queues()
        stack.callback(_drain, runner)
        for service in services:
            stack.callback(asyncio.run_coroutine_threadsafe(_serve(service), loop).cancel)
        stack.enter_context(
            _repeating(
                ("run jobs", runner.advance, POLL_SECONDS),
                ("look for dead workers", lease.take_over, _BEAT_SECONDS),
                ("clear up", upkeep.clear_removed, _BEAT_SECONDS),
                ("delete old jobs", upkeep.expire, _EXPIRY_SECONDS),
            )
        )
        log.info("Taking jobs as %s, %d at once.", name, settings.jobs_at_once)
        yield name


class _Lease:
    """A row in the database that is renewed, and a locked file for workers on the same disk.

    The kernel unlocks the file of a killed worker, so its successor need not wait for the lease.
    """

    def __init__(self, schedule: Schedule, runner: Runner, folder: Path) -> None:
        self._schedule = schedule
        self._runner = runner
        self._folder = folder
        self._judge_from = 0.0

    @contextmanager
    def held(self) -> Iterator[None]:
        make_data_dir(self._folder)
        path = self._folder / self._schedule.worker
        with path.open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            self._schedule.beat()
            try:
                with _repeating(("renew the lease", self._renew, _BEAT_SECONDS)):
                    yield
            finally:
                with suppress(DBAPIError):  # Then its jobs are taken over like a dead worker's.
                    self._schedule.leave()
                    path.unlink(missing_ok=True)

    def _renew(self) -> None:
        if not self._schedule.beat():
            log.warning("The lease had run out. Other workers may have taken this one's jobs.")
            # If the database was away, the others need a moment to renew theirs too.
            self._judge_from = time.monotonic() + 2 * _BEAT_SECONDS

    def take_over(self) -> None:
        self._runner.restore_own_queue()
        is_alive = self._schedule.worker in self._schedule.living()
        if not is_alive or time.monotonic() < self._judge_from:
            return
        killed = [path for path in self._folder.iterdir() if _is_unlocked(path)]
        for job in self._schedule.take_over([path.name for path in killed]):
            log.warning("%s: taken from %s, which has died.", job, job.worker)
        for path in killed:
            path.unlink(missing_ok=True)
        self._runner.clear_up_after_others()


def _is_unlocked(path: Path) -> bool:
    with suppress(OSError), path.open() as file:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        return True
    return False


@contextmanager
def _launched(
    engine: Engine, name: str, register: Callable[[], None]
) -> Iterator[asyncio.AbstractEventLoop]:
    """Start dbos on a loop of its own, where a job cannot hold up a webhook."""

    async def launch() -> None:
        DBOS.launch()  # It adopts the running loop.

    async def interrupt() -> None:
        if tasks := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks, timeout=_STOP_SECONDS)

    DBOS(
        config={
            "name": APPLICATION,
            "application_version": VERSION,
            "executor_id": name,
            # Its own pool, so that busy jobs cannot keep the lease from being renewed.
            "system_database_engine": open_engine(engine.url),
            "use_listen_notify": False,
            "serializer": DBOSPortableJSONSerializer(),
            "log_level": "WARNING",
        }
    )
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="jobs", daemon=True).start()
    try:
        register()
        DBOS.listen_queues(queues_of(name))
        asyncio.run_coroutine_threadsafe(launch(), loop).result()
        yield loop
    finally:
        asyncio.run_coroutine_threadsafe(interrupt(), loop).result()
        DBOS.destroy(destroy_registry=True)
        loop.call_soon_threadsafe(loop.stop)


def _drain(runner: Runner) -> None:
    deadline = time.monotonic() + _DRAIN_SECONDS
    with suppress(DBAPIError):
        while runner.advance(take_more=False) and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)


async def _serve(service: Service) -> None:
    """A service is meant to run for ever. A fault in one must not leave the worker without it."""
    while True:
        try:
            await service()
        except Exception:
            log.exception("A background task failed, and will start again.")
        await asyncio.sleep(_BEAT_SECONDS)


@contextmanager
def _repeating(*chores: tuple[str, Callable[[], object], float]) -> Iterator[None]:
    """Do each task now and then every so many seconds, in a thread of its own."""
    stop = threading.Event()

    def repeat(task: str, chore: Callable[[], object], seconds: float) -> None:
        outage = Outage(log, task)
        while not stop.is_set():
            with outage:
                chore()
            stop.wait(min(max(seconds, 1), _BEAT_SECONDS) if outage.ongoing else seconds)

    threads = [threading.Thread(target=repeat, args=chore, daemon=True) for chore in chores]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        deadline = time.monotonic() + _STOP_SECONDS
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))
