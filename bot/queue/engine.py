"""Starts dbos in a worker, with the chores that feed it, and stops it again."""

import asyncio
import logging
import os
import secrets
import socket
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer
from sqlalchemy import Engine, event
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DBAPIError, OperationalError

from bot.config.scrub import Scrubber
from bot.config.settings import Settings
from bot.queue.chores import Chore, repeating
from bot.queue.dispatch import POLL_SECONDS, dispatch_deliveries, dispatch_jobs, register_queues
from bot.queue.failed_intakes import collect_failed_intakes
from bot.queue.failover import BEAT_SECONDS, Lease
from bot.queue.jobs import JobQueue
from bot.queue.names import APPLICATION, INTAKE, TRIAGE, VERSION
from bot.queue.runs import JobRuns
from bot.queue.workflows import Workload, register_workflows
from bot.store.database import open_engine
from bot.store.inbox import Inbox
from bot.store.job_state import JobState

log = logging.getLogger(__name__)

_DRAIN_SECONDS = 15
_STOP_SECONDS = 3
_OF_THE_DISK = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")


@contextmanager
def running(settings: Settings, engine: Engine, work: Workload, *chores: Chore) -> Iterator[None]:
    """Run jobs in the background. Leaving lets them finish for a while, then hands them back."""
    name = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(3)}"
    runs, lease = JobRuns(engine, name), Lease(engine, name, settings.data_dir / "workers")
    stopping = threading.Event()
    scrubber, slots = Scrubber.for_settings(settings), settings.jobs_at_once
    register = partial(register_workflows, work, runs, scrubber, stopping, slots, settings.data_dir)
    with ExitStack() as stack:
        stack.enter_context(lease.held())
        stack.enter_context(repeating(Chore("renew the lease", lease.renew, BEAT_SECONDS)))
        client = stack.enter_context(_launched(engine, name, register, slots))
        stack.callback(_drain, JobQueue(engine), name)
        own = (
            Chore("move deliveries", partial(dispatch_deliveries, Inbox(engine)), POLL_SECONDS),
            Chore("queue jobs", partial(dispatch_jobs, runs, client), POLL_SECONDS),
            Chore("look for dead workers", lease.take_over, BEAT_SECONDS),
            Chore("keep failed events", partial(collect_failed_intakes, engine), BEAT_SECONDS),
        )
        stack.enter_context(repeating(*own, *chores))
        stack.callback(stopping.set)
        log.info("Taking jobs as %s, %d at once.", name, slots)
        yield


@contextmanager
def _launched(
    engine: Engine, name: str, register: Callable[[], None], slots: int
) -> Iterator[DBOSClient]:
    """Start dbos on a loop of its own, where a job cannot hold up a webhook."""

    async def launch() -> None:
        DBOS.launch()  # It adopts the running loop.

    async def interrupt() -> None:
        if tasks := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks, timeout=_STOP_SECONDS)

    serializer = DBOSPortableJSONSerializer()
    # Its own pool, so that busy jobs cannot keep the lease from being renewed.
    own_engine = open_engine(engine.url)
    event.listen(own_engine, "handle_error", _as_locked)
    DBOS(
        config={
            "name": APPLICATION,
            "application_version": VERSION,
            "executor_id": name,
            "system_database_engine": own_engine,
            "use_listen_notify": False,
            "serializer": serializer,
            "log_level": "WARNING",
        }
    )
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="jobs", daemon=True).start()
    with ExitStack() as stack:
        stack.callback(loop.call_soon_threadsafe, loop.stop)
        stack.callback(DBOS.destroy, destroy_registry=True)
        stack.callback(lambda: asyncio.run_coroutine_threadsafe(interrupt(), loop).result())
        register()
        DBOS.listen_queues([INTAKE, TRIAGE])
        asyncio.run_coroutine_threadsafe(launch(), loop).result()
        register_queues(slots)
        # Only a client can enqueue inside a transaction of ours.
        client = DBOSClient(
            system_database_engine=engine, serializer=serializer, application_name=APPLICATION
        )
        stack.callback(client.destroy)
        yield client


def _as_locked(context: ExceptionContext) -> OperationalError | None:
    """dbos waits for a SQLite that is locked, but drops a workflow that meets a full one."""
    error = context.original_exception
    if not getattr(error, "sqlite_errorname", "").startswith(_OF_THE_DISK):
        return None
    return OperationalError(None, None, sqlite3.OperationalError(f"database is locked: {error}"))


def _drain(queue: JobQueue, worker: str) -> None:
    deadline = time.monotonic() + _DRAIN_SECONDS
    with suppress(DBAPIError):
        while queue.find(states=[JobState.RUNNING], worker=worker) and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
