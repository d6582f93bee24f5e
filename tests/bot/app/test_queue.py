"""Whose turn it is, and what becomes of a job whose worker dies. No workflow runs here."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from bot.queue.queue import LEASE_SECONDS, Priority, Queue
from bot.queue.schedule import MOST_DEATHS, Schedule
from bot.store.jobs import NotMineError, State, jobs, workers
from tests.support.jobs import backdate, enqueue, request


def join(engine, name="one"):
    schedule = Schedule(engine, name)
    schedule.beat()
    return schedule


def run_all(schedule):
    order = []
    while job := schedule.claim():
        order.append((job.repository_id, job.number))
        schedule.finish(job)
    return order


def test_commands_go_first_and_repositories_take_turns(engine):
    for number in (1, 2, 3):
        enqueue(engine, number, repository_id=1)
    enqueue(engine, 1, repository_id=2)
    enqueue(engine, 2, repository_id=2)
    enqueue(engine, 9, repository_id=1, priority=Priority.COMMAND)
    worker = join(engine)
    assert run_all(worker) == [(1, 9), (2, 1), (1, 1), (2, 2), (1, 2), (1, 3)]

    # A stream of commands holds another repository up for a while, and no longer.
    patient = enqueue(engine, 3, repository_id=2)
    for number in (4, 5, 6):
        enqueue(engine, number, repository_id=1, priority=Priority.COMMAND)
    worker.finish(first := worker.claim())
    assert first.number == 4
    backdate(engine, jobs.c.queued_at, 3600, jobs.c.id == patient)
    assert run_all(worker) == [(2, 3), (1, 5), (1, 6)]


def test_racing_workers_get_one_job_for_each_issue_and_a_key_counts_once(engine):
    queue = Queue(engine)
    for number in range(1, 7):
        ids = {queue.enqueue(f"{number}{key}", request(number), Priority.COMMAND) for key in "aab"}
        assert len(ids) == 2
    schedules = [join(engine, name) for name in "abcd"]
    with ThreadPoolExecutor(4) as pool:
        shares = pool.map(lambda each: list(iter(each.claim, None)), schedules)
    claimed = [job for share in shares for job in share]
    assert sorted(job.key for job in claimed) == [f"{number}a" for number in range(1, 7)]
    load = queue.load()
    assert (load.queued, load.running, load.workers) == (6, 6, 4)


def test_a_silent_worker_loses_its_job_and_changes_nothing_when_it_wakes(engine):
    queue, paused, other = Queue(engine), join(engine, "paused"), join(engine, "other")
    enqueue(engine)
    old = paused.claim()
    paused.started(old)
    assert other.take_over() == []

    backdate(engine, workers.c.seen_at, LEASE_SECONDS, workers.c.name == "paused")
    queue.require_mine(old.run)  # Nobody has taken it yet, and this renews the lease.
    assert other.take_over() == []

    backdate(engine, workers.c.seen_at, LEASE_SECONDS, workers.c.name == "paused")
    assert [job.id for job in other.take_over()] == [old.id]
    new = other.claim()
    assert (new.id, new.resume_from, new.deaths) == (old.id, old.run, 1)

    assert not paused.beat()
    with pytest.raises(NotMineError):
        queue.require_mine(old.run)
    paused.finish(old)
    paused.fail(old, "Too late.")
    paused.leave()
    assert queue.get(old.id) == new


def test_a_job_that_kills_its_workers_stops_and_takes_no_other_with_it(engine):
    queue = Queue(engine)
    deadly, bystander = enqueue(engine, 1), enqueue(engine, 2)
    for death in range(MOST_DEATHS):
        worker = join(engine, f"worker {death}")
        claimed = [job.id for job in iter(worker.claim, None)]
        assert claimed == ([deadly, bystander] if death < 3 else [deadly])
        worker.take_over([worker.worker])

    worker = join(engine)
    last = worker.claim()
    assert (last.id, last.ending, last.resume_from) == (deadly, State.FAILED, None)
    worker.finish(last)
    assert queue.get(deadly).state is State.FAILED
    assert queue.get(deadly).error == f"Its worker died {MOST_DEATHS} times."
    assert run_all(worker) == [(1, 2)]


def test_cancel_retry_and_hand_back(engine):
    queue = Queue(engine)
    begun, waiting, elsewhere = enqueue(engine, 1), enqueue(engine, 1), enqueue(engine, 2)
    assert not queue.is_busy()  # No worker would take them.
    worker = join(engine)
    assert queue.is_busy()
    run = worker.claim().run

    assert {job.id for job in queue.cancel_issue(1, 1)} == {begun, waiting}
    with pytest.raises(NotMineError):
        queue.require_mine(run)
    assert not queue.cancel(begun)
    assert not queue.retry(elsewhere)

    assert queue.retry(begun)
    again = worker.claim()
    assert again.id == begun
    assert again.run != run
    worker.leave()
    assert (queue.get(begun).state, queue.get(begun).deaths) == (State.QUEUED, 0)
