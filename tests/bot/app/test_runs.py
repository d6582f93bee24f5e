"""A real worker in this process, with dbos and both databases, running small workflows."""

import asyncio
import threading
from collections import Counter

import pytest
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer

from bot.app import runs, upkeep, worker
from bot.app.inbox import move_some
from bot.github.thread import origin_key
from bot.queue.names import APPLICATION, GIVE_UP, INTAKE, TRIAGE, VERSION
from bot.queue.queue import Priority, Queue
from bot.store.inbox import Delivery, Inbox
from bot.store.jobs import State
from bot.store.removals import purge
from bot.workspace.storage import Storage
from tests.support.jobs import enqueue, request, wait_for

FAILING, SLOW = 13, 50  # Issue numbers. From SLOW up, the second step waits to be let go.


class Work:
    def __init__(self, settings, engine):
        self.settings, self.engine, self.queue = settings, engine, Queue(engine)
        self.calls = Counter()
        self.go = threading.Event()

    def running(self):
        return worker.running(self.settings, self.engine, self._register)

    def until(self, job, state):
        wait_for(lambda: self.queue.get(job).state is state)

    def _register(self):
        @DBOS.step(name="first")
        async def first(number):
            self.calls["first", number] += 1

        @DBOS.step(name="second", preemptible=True)
        async def second(number):
            self.calls["second", number] += 1
            try:
                while number >= SLOW and not self.go.is_set():  # noqa: ASYNC110
                    await asyncio.sleep(0.02)
            finally:
                self.calls["left", number] += 1
            if number == FAILING and not self.go.is_set():
                raise ValueError(f"No luck\0 with ghs_{'a' * 36}.")

        @DBOS.workflow(name=TRIAGE)
        async def triage(stored):
            await first(stored["number"])
            await second(stored["number"])

        @DBOS.workflow(name=GIVE_UP)
        async def give_up(stored, ending):
            self.calls[ending, stored["number"]] += 1

        @DBOS.workflow(name=INTAKE)
        async def intake(stored):
            self.calls["taking", stored["installation_id"]] += 1
            while stored["number"] >= SLOW:  # noqa: ASYNC110
                await asyncio.sleep(1)
            wanted = request(stored["number"])
            await asyncio.to_thread(self.queue.enqueue, DBOS.workflow_id, wanted, Priority.COMMAND)


@pytest.fixture
def work(database_settings, engine, monkeypatch):
    monkeypatch.setattr(worker, "_DRAIN_SECONDS", 0)
    monkeypatch.setattr(worker, "_BEAT_SECONDS", 0.3)
    monkeypatch.setattr(upkeep, "_SETTLE_SECONDS", 0)
    return Work(database_settings, engine)


def test_jobs_fail_once_are_cancelled_and_are_purged(work, engine):
    queue, calls = work.queue, work.calls
    failing, slow, slower, third = (enqueue(engine, n) for n in (FAILING, 51, 52, 53))
    with work.running():
        work.until(failing, State.FAILED)
        assert calls["failed", FAILING] == 1
        assert "No luck" in queue.get(failing).error
        assert "ghs_a" not in queue.get(failing).error

        wait_for(lambda: calls["second", 51] and calls["second", 52])
        assert queue.get(third).state is State.QUEUED  # Two at once.
        assert queue.cancel(third)
        assert queue.cancel(slow)
        work.until(slow, State.CANCELLED)
        wait_for(lambda: calls["left", 51])
        assert (calls["cancelled", 51], calls["cancelled", 53], calls["first", 53]) == (1, 0, 0)

        work.go.set()
        assert queue.retry(failing)
        work.until(failing, State.DONE)
        work.until(slower, State.DONE)
        assert (calls["first", FAILING], calls["failed", FAILING]) == (2, 1)

        kept = enqueue(engine, repository_id=2, installation_id=2)
        work.until(kept, State.DONE)
        homes = []
        for repository_id in (1, 2):
            key = origin_key(work.settings, repository_id)
            with Storage(work.settings.data_dir).repository(key) as home:
                homes.append(home)
        purge(engine, 1, [], uninstalled=True)
        wait_for(lambda: not homes[0].exists() and len(DBOS.list_workflows()) == 1)
        assert homes[1].exists()
        assert DBOS.list_workflows()[0].workflow_id == queue.get(kept).run

        cleaner = upkeep.Upkeep(work.settings, engine)
        cleaner.expire()
        assert len(DBOS.list_workflows()) == 1
        upkeep.Upkeep(work.settings.model_copy(update={"retention_days": 0}), engine).expire()
        assert (DBOS.list_workflows(), queue.find()) == ([], [])


def test_a_restart_keeps_finished_steps_and_an_upgrade_finishes_old_work(work, engine, monkeypatch):
    calls = work.calls
    job = enqueue(engine, SLOW)
    for start in (1, 2):
        with work.running():
            wait_for(lambda start=start: calls["second", SLOW] == start)
        assert calls["left", SLOW] == start
        assert (work.queue.get(job).state, work.queue.get(job).deaths) == (State.QUEUED, 0)
    assert calls["first", SLOW] == 1

    client = DBOSClient(
        system_database_engine=engine,
        serializer=DBOSPortableJSONSerializer(),
        application_name=APPLICATION,
    )
    options = {"queue_name": INTAKE, "workflow_name": INTAKE, "app_version": VERSION}
    options["queue_partition_key"] = "1"
    client.enqueue(options, request(2).model_dump(mode="json"))
    client.destroy()

    for module in ("worker", "runs", "schedule"):
        monkeypatch.setattr(f"bot.app.{module}.VERSION", f"after {VERSION}")
    work.go.set()
    with work.running():
        wait_for(lambda: len(work.queue.find(states=[State.DONE])) == 2)
        wait_for(lambda: not DBOS.list_workflows(status=runs.UNFINISHED))
    assert calls["first", SLOW] == 2  # What an older release stored may not fit the new steps.
    assert calls["first", 2] == 1


def test_an_installation_whose_events_hang_holds_up_no_other(work, engine, monkeypatch):
    monkeypatch.setattr(runs, "_EVENTS_AT_ONCE", 3)
    monkeypatch.setattr(runs, "_EVENTS_AT_ONCE_OF_AN_INSTALLATION", 2)
    inbox = Inbox(engine)
    with work.running():
        inbox.store([Delivery.of(f"hangs {n}", request(SLOW + n)) for n in range(4)])
        move_some(inbox)
        wait_for(lambda: work.calls["taking", 1])
        inbox.store([Delivery.of("other", request(1, installation_id=2))])
        move_some(inbox)
        wait_for(lambda: work.queue.find(states=[State.DONE]))
    assert work.calls["taking", 1] == 2
