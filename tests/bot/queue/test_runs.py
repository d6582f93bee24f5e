"""What is recorded of a job as it starts, waits, fails and loses its worker. dbos is not here."""

import time

import pytest

from bot.queue.failover import Lease
from bot.queue.jobs import LEASE_SECONDS, JobQueue
from bot.queue.runs import LONGEST_PAUSE, MOST_DEATHS, MOST_OUTAGES, JobRuns
from bot.store.job_state import JobState
from bot.store.jobs import RunReplacedError, workers
from bot.support.errors import MachineError, MachineFault
from tests.support.jobs import backdate, enqueue, request, start_next


@pytest.fixture
def queue(engine):
    return JobQueue(engine)


@pytest.fixture
def runs(engine):
    return JobRuns(engine, "worker")


def test_each_issue_offers_one_job_and_a_key_counts_once(engine, queue, runs):
    first, again = (queue.enqueue("key", request(1)) for _ in range(2))
    other = enqueue(engine, 2)
    assert (again, [job.id for job in runs.needed()]) == (first, [first, other])

    runs.create(runs.needed()[0], lambda *_: None)
    overtaken = queue.get(first).run
    command = enqueue(engine, 1, command=True)
    assert [job.id for job in runs.needed()] == [command, other]
    assert runs.start(overtaken) is None


def test_a_run_is_made_once_and_only_with_its_workflow(engine, queue, runs):
    enqueue(engine)
    [job], made = runs.needed(), []
    with pytest.raises(ZeroDivisionError):
        runs.create(job, lambda *_: 1 / 0)
    for _ in range(2):
        runs.create(job, lambda _connection, run: made.append(run))
    assert made == [queue.get(job.id).run]
    assert [bool(runs.start(*made)) for _ in range(2)] == [True, False]


def test_a_replaced_run_changes_nothing(engine, queue, runs):
    enqueue(engine)
    runs.interrupt(old := start_next(runs))
    new = start_next(JobRuns(engine, "other"))
    assert (new.id, new.resume_from, new.deaths) == (old.id, old.run, 1)

    with pytest.raises(RunReplacedError):
        queue.require_mine(old.run)
    runs.finish(old)
    runs.fail(old, "Too late.")
    runs.postpone(old, "Too late.", 60)
    runs.hand_back()
    assert queue.get(old.id) == new


def test_a_check_before_a_write_renews_the_lease(engine, queue, runs, tmp_path):
    enqueue(engine)
    assert not queue.is_busy()  # No worker would take it.
    with Lease(engine, runs.worker, tmp_path / "workers").held():
        job = start_next(runs)
        backdate(engine, workers.c.seen_at, LEASE_SECONDS)
        assert queue.load().workers == 0
        queue.require_mine(job.run)
        assert queue.is_busy()
    assert (queue.get(job.id).state, queue.get(job.id).deaths) == (JobState.QUEUED, 0)


def test_an_outage_is_waited_out_for_longer_each_time_but_not_for_ever(engine, queue, runs):
    job = enqueue(engine)
    for _ in range(2 * MOST_OUTAGES):
        runs.postpone(start_next(runs), "A rate limit counts for nothing.", 60)
    for outage in range(1, MOST_OUTAGES + 1):
        before = time.time()
        runs.wait_out_outage(start_next(runs), "No answer.")
        assert before <= queue.get(job).due_at - 2**outage <= time.time()
    runs.wait_out_outage(start_next(runs), "Still no answer.")
    runs.finish(start_next(runs))
    assert (queue.get(job).state, queue.get(job).error) == (JobState.FAILED, "Still no answer.")


def test_a_fault_of_the_machine_is_waited_out_for_as_long_as_it_lasts(engine, queue, runs):
    job, lasting = enqueue(engine), MachineError(MachineFault.REGISTRY, "", lasts=True)
    for _ in range(3 * MOST_OUTAGES):
        runs.wait_out_fault(start_next(runs), lasting, "It is down.")
    assert queue.held_up() == {"registry": 1}
    assert LONGEST_PAUSE / 2 < queue.get(job).due_at - time.time() <= LONGEST_PAUSE

    for _ in range(MOST_OUTAGES + 1):  # The job itself may be what takes the memory.
        runs.wait_out_fault(start_next(runs), MachineError(MachineFault.MEMORY, ""), "No memory.")
    runs.finish(start_next(runs))
    assert (queue.get(job).state, queue.get(job).error) == (JobState.FAILED, "No memory.")
    assert queue.held_up() == {}


def test_a_job_that_kills_its_workers_is_held_back_and_then_stops(engine, queue, runs):
    job, held_back = enqueue(engine), []
    for _ in range(MOST_DEATHS - 1):
        runs.interrupt(start_next(runs))
        held_back.append(queue.get(job).due_at > time.time())
    assert (any(held_back[:2]), any(held_back[2:])) == (False, True)
    runs.interrupt(start_next(runs))
    runs.finish(start_next(runs))
    assert queue.get(job).state is JobState.FAILED
    assert queue.get(job).error == f"Its worker died {MOST_DEATHS} times."


def test_cancel_and_retry(engine, queue, runs):
    begun, waiting, elsewhere = enqueue(engine, 1), enqueue(engine, 1), enqueue(engine, 2)
    run = start_next(runs).run
    queue.cancel_issue(1, 1)
    assert {job.id for job in queue.find(states=[JobState.CANCELLED])} == {begun, waiting}
    with pytest.raises(RunReplacedError):
        queue.require_mine(run)
    assert not queue.cancel(begun)
    assert not queue.retry(elsewhere)

    assert queue.retry(begun)
    again = start_next(runs)
    assert (again.id, again.resume_from) == (begun, None)
    assert again.run != run
