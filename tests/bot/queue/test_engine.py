"""A real worker in this process, with dbos and both databases, running a small workload."""

import asyncio
import sqlite3
import threading
from collections import Counter
from functools import partial
from itertools import pairwise

import pytest
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer
from sqlalchemy import Engine, event

from bot.app import upkeep
from bot.github.api.errors import UnavailableError
from bot.github.read.thread import origin_key
from bot.queue import dispatch
from bot.queue.chores import Chore
from bot.queue.engine import running
from bot.queue.jobs import JobQueue
from bot.queue.names import APPLICATION, INTAKE, LIVE, VERSION
from bot.queue.runs import JobRuns
from bot.queue.workflows import RateLimitedError
from bot.store.inbox import Delivery, Inbox
from bot.store.job_state import JobState
from bot.store.removals import purge
from bot.workspace.storage import Storage
from tests.support.jobs import enqueue, request, start_next, wait_for

pytestmark = pytest.mark.slow
on_sqlite = pytest.mark.parametrize("database_settings", ["sqlite"], indirect=True)

SLOW = 50  # From this issue number up, the second step waits to be let go.


class SmallWorkload:
    def __init__(self, settings, engine):
        self.settings, self.engine, self.queue = settings, engine, JobQueue(engine)
        self.calls = Counter()
        self.order = []  # Of the jobs that have started.
        self.errors = {}  # An issue's number, to what its second step raises once.
        self.go = threading.Event()

    def running(self, slots=2):
        clear_up = Chore("clear up", upkeep.Upkeep(self.settings, self.engine).clear_removed, 0.3)
        settings = self.settings.model_copy(update={"jobs_at_once": slots})
        return running(settings, self.engine, self, clear_up)

    def until(self, job, state):
        wait_for(lambda: self.queue.get(job).state is state)

    async def take(self, delivery, stored):
        self.calls["taking", stored["installation_id"]] += 1
        if error := self.errors.pop(delivery, None):
            raise error
        if stored["number"] >= SLOW:
            await asyncio.Event().wait()
        await asyncio.to_thread(self.queue.enqueue, delivery, request(stored["number"]))

    async def index(self, delivery, stored):
        pass

    async def run(self, job, step):
        if job.ending:
            self.calls[job.ending, job.number] += 1
            return
        self.order.append(job.id)
        await step("second", partial(self._second, await step("first", partial(self._first, job))))

    async def _first(self, job):
        self.calls["first", job.number] += 1
        return job.number

    async def _second(self, number):
        self.calls["second", number] += 1
        if error := self.errors.pop(number, None):
            raise error
        try:
            while number >= SLOW and not self.go.is_set():  # noqa: ASYNC110
                await asyncio.sleep(0.02)
        finally:
            self.calls["left", number] += 1


@pytest.fixture
def work(database_settings, engine, monkeypatch):
    monkeypatch.setattr("bot.queue.engine._DRAIN_SECONDS", 0)
    monkeypatch.setattr("bot.queue.engine.BEAT_SECONDS", 0.3)
    monkeypatch.setattr(dispatch, "POLL_SECONDS", 0.02)
    monkeypatch.setattr(upkeep, "_SETTLE_SECONDS", 0)
    return SmallWorkload(database_settings, engine)


def test_jobs_fail_once_are_cancelled_and_are_purged(work, engine):
    queue, calls = work.queue, work.calls
    work.errors[13] = ValueError(f"No luck\0 with ghs_{'a' * 36}.")
    failing, slow, slower, third = (enqueue(engine, n) for n in (13, 51, 52, 53))
    with work.running():
        wait_for(lambda: calls["second", 51] and calls["second", 52])
        assert queue.get(third).state is JobState.QUEUED  # Two at once.
        assert queue.cancel(third)
        assert queue.cancel(slow)
        work.until(slow, JobState.CANCELLED)
        wait_for(lambda: calls["left", 51])
        work.until(failing, JobState.FAILED)
        assert (calls["cancelled", 51], calls["cancelled", 53], calls["first", 53]) == (1, 0, 0)
        assert "No luck" in queue.get(failing).error
        assert "ghs_a" not in queue.get(failing).error

        work.go.set()
        assert queue.retry(failing)
        work.until(failing, JobState.DONE)
        work.until(slower, JobState.DONE)
        assert (calls["first", 13], calls["failed", 13]) == (2, 1)

        kept = enqueue(engine, repository_id=2, installation_id=2)
        work.until(kept, JobState.DONE)
        homes = []
        for repository_id in (1, 2):
            key = origin_key(work.settings, repository_id)
            with Storage(work.settings.data_dir).repository(key) as home:
                homes.append(home)
        purge(engine, 1, [], uninstalled=True)
        wait_for(lambda: not homes[0].exists() and len(DBOS.list_workflows()) == 1)
        assert homes[1].exists()
        assert DBOS.list_workflows()[0].workflow_id == queue.get(kept).run

        upkeep.Upkeep(work.settings, engine).expire()
        assert len(DBOS.list_workflows()) == 1
        upkeep.Upkeep(work.settings.model_copy(update={"retention_days": 0}), engine).expire()
        assert (DBOS.list_workflows(), queue.find()) == ([], [])


def test_a_job_that_waits_holds_its_issue_and_its_steps_but_no_slot(work, engine):
    work.errors = {1: RateLimitedError(3000), 2: UnavailableError("No answer.")}
    limited, same_issue, unanswered, lucky = (enqueue(engine, n) for n in (1, 1, 2, 3))
    with work.running(slots=1):
        work.until(unanswered, JobState.DONE)
        assert work.order == [limited, unanswered, lucky, unanswered]
        assert (work.calls["first", 2], work.calls["second", 2]) == (1, 2)
        assert "rate limit" in work.queue.get(limited).error

        work.queue.cancel(limited)
        work.until(same_issue, JobState.DONE)
    assert work.queue.get(limited).state is JobState.CANCELLED


@on_sqlite
def test_commands_go_first_and_thirty_issues_do_not_starve_another_repository(work, engine):
    """Each turn goes to one of the two at random, so this fails once in a thousand million."""
    enqueue(engine, SLOW)
    with work.running(slots=1):
        wait_for(lambda: work.calls["second", SLOW])
        backlog = [enqueue(engine, number) for number in range(1, 31)]
        command, other = enqueue(engine, 30, command=True), enqueue(engine, 1, repository_id=2)
        wait_for(lambda: work.queue.get(command).run and work.queue.get(other).run)
        work.go.set()
        wait_for(lambda: {other, command, backlog[1]} <= set(work.order))
    assert [job for job in work.order[1:] if job != other][:3] == [command, *backlog[:2]]
    assert work.order.index(other) <= 30


def test_a_restart_keeps_finished_steps_and_an_upgrade_finishes_old_work(work, engine, monkeypatch):
    calls, job = work.calls, enqueue(engine, SLOW)
    start_next(JobRuns(engine, "a worker that died"))
    for start in (1, 2):
        with work.running(slots=1):
            wait_for(lambda start=start: calls["second", SLOW] == start)
            waiting = enqueue(engine, start)
            wait_for(lambda waiting=waiting: work.queue.get(waiting).run)
        assert calls["left", SLOW] == start
        assert (work.queue.get(job).state, work.queue.get(job).deaths) == (JobState.QUEUED, 1)
    assert calls["first", SLOW] == 1

    client = DBOSClient(
        system_database_engine=engine,
        serializer=DBOSPortableJSONSerializer(),
        application_name=APPLICATION,
    )
    client.enqueue(dispatch._options(INTAKE, "old", 1), request(3).model_dump(mode="json"))
    client.destroy()

    for module in ("engine", "dispatch", "failover"):
        monkeypatch.setattr(f"bot.queue.{module}.VERSION", f"after {VERSION}")
    work.go.set()
    with work.running():
        wait_for(lambda: len(work.queue.find(states=[JobState.DONE])) == 4)
        wait_for(lambda: not DBOS.list_workflows(status=LIVE))
    assert calls["first", SLOW] == 2  # What an older release stored may not fit the new steps.
    assert [calls["first", number] for number in (1, 2, 3)] == [1, 1, 1]


@on_sqlite
def test_no_delivery_is_held_up_by_an_outage_a_poisoned_row_or_another_installation(
    work, engine, monkeypatch, caplog
):
    def rename(old, new):
        with inbox.engine.begin() as connection:
            connection.exec_driver_sql(f"ALTER TABLE inbox RENAME {old} TO {new}")

    monkeypatch.setattr(dispatch, "_EVENTS_AT_ONCE", 3)
    monkeypatch.setattr(dispatch, "_EVENTS_AT_ONCE_OF_AN_INSTALLATION", 2)
    inbox = Inbox(engine)
    rename("due_at", "elsewhere")
    with work.running():
        wait_for(lambda: "Cannot move deliveries" in caplog.text)
        rename("elsewhere", "due_at")
        hanging = [Delivery.of(f"hangs {n}", request(SLOW + n)) for n in range(4)]
        inbox.store([Delivery("poisoned", 1, "{"), *hanging])
        wait_for(lambda: work.calls["taking", 1] == 2)

        half_moved = Delivery.of("other", request(1, installation_id=2))
        assert dispatch._enqueue_delivery(half_moved)
        inbox.store([half_moved])
        wait_for(lambda: work.queue.find(states=[JobState.DONE]) and inbox.waiting()[0] == 1)
    assert (work.calls["taking", 1], work.calls["taking", 2]) == (2, 1)
    assert caplog.text.count("Cannot move deliveries") == 1


@on_sqlite
def test_a_worker_keeps_to_its_own_slots_when_a_larger_one_starts(work):
    with work.running(slots=1):
        dispatch.register_queues(8)
        jobs = [enqueue(work.engine, SLOW + n) for n in range(3)]
        wait_for(lambda: len(DBOS.list_workflows(status="PENDING")) == 3 and work.order)
        work.go.set()
        for job in jobs:
            work.until(job, JobState.DONE)
    ran = sorted(map(work.queue.get, jobs), key=lambda job: job.started_at)
    assert all(first.finished_at <= then.started_at for first, then in pairwise(ran))


@on_sqlite
def test_an_event_that_cannot_be_taken_in_is_a_failed_job_that_can_be_retried(work, engine):
    work.errors["event"] = ValueError(f"No luck with ghs_{'a' * 36}.")
    Inbox(engine).store([Delivery.of("event", request(4))])
    with work.running():
        (failed,) = wait_for(lambda: work.queue.find(states=[JobState.FAILED]))
        assert (failed.subject, failed.error) == ("acme/r1#4", "No luck with [redacted].")
        assert work.queue.retry(failed.id)
        wait_for(lambda: len(work.queue.find(states=[JobState.DONE])) == 2)
    assert (work.calls["taking", 1], work.calls["first", 4]) == (2, 1)


@on_sqlite
def test_no_work_is_lost_while_the_database_has_no_room(work, engine):
    """Each write fails as it does on a full disk: dbos's own, and those of the queue."""
    is_full, refused = threading.Event(), Counter()

    def refuse(_cursor, statement, *_):
        if is_full.is_set() and not statement.lstrip().startswith(("SELECT", "PRAGMA")):
            refused[statement] += 1
            error = sqlite3.OperationalError("database or disk is full")
            error.sqlite_errorname = "SQLITE_FULL"
            raise error

    async def index(*_):
        is_full.set()

    work.index = index
    Inbox(engine).store([Delivery("delivery", 1, request(1).model_dump_json())])
    event.listen(Engine, "do_execute", refuse)
    try:
        with work.running():
            wait_for(lambda: refused.total() > 20)
            is_full.clear()
            wait_for(lambda: work.queue.find(states=[JobState.DONE]))
            wait_for(lambda: DBOS.get_workflow_status("delivery").status == "SUCCESS")
    finally:
        event.remove(Engine, "do_execute", refuse)
    assert len(work.queue.find()) == 1
