"""Hands stored deliveries and recorded jobs to dbos. Any number of workers may do so at once."""

import json
import logging
import time
from typing import Any

from dbos import DBOS, DBOSClient, EnqueueOptions
from dbos import error as dbos_error
from sqlalchemy.exc import DBAPIError

from bot.queue.jobs import Job, Priority
from bot.queue.names import INTAKE, TRIAGE, VERSION
from bot.queue.runs import JobRuns
from bot.store.inbox import Delivery, Inbox
from bot.support import logs

log = logging.getLogger(__name__)

POLL_SECONDS = 0.2
# An event keeps its place while it waits for GitHub, so no installation may have them all.
_EVENTS_AT_ONCE = 64
_EVENTS_AT_ONCE_OF_AN_INSTALLATION = 8
# A job's id is part of its priority, since an older SQLite tells dbos only the second of arrival.
_PLACES = 10**9
_MOVED_AT_ONCE = 20
_CLAIM_SECONDS = 10  # How long the deliveries of a worker that dies wait for another.


def register_queues(slots: int) -> None:
    """When a place is free, dbos picks a partition at random, and takes its first workflow."""
    for name, in_all, of_a_partition in (
        (INTAKE, _EVENTS_AT_ONCE, _EVENTS_AT_ONCE_OF_AN_INSTALLATION),
        (TRIAGE, slots, slots),
    ):
        DBOS.register_queue(
            name,
            worker_concurrency=in_all,
            partition_worker_concurrency=of_a_partition,
            polling_interval_sec=POLL_SECONDS,
            on_conflict="always_update",
        )


def dispatch_deliveries(inbox: Inbox) -> None:
    while claimed := inbox.claim(_MOVED_AT_ONCE, _CLAIM_SECONDS):
        inbox.mark_moved([delivery.id for delivery in claimed if _enqueue_delivery(delivery)])


def _enqueue_delivery(delivery: Delivery) -> bool:
    """The workflow takes the delivery's id, so enqueueing it again starts nothing."""
    try:
        request = json.loads(delivery.request)
        options = _options(INTAKE, delivery.id, request.get("installation_id"))
        DBOS.enqueue_workflow_with_options(options, request)
    except Exception:
        with logs.bound(delivery=delivery.id):
            log.exception("Could not queue a delivery. It will be tried again.")
        return False
    return True


def dispatch_jobs(runs: JobRuns, client: DBOSClient) -> None:
    for job in runs.needed():
        try:
            _enqueue_job(job, runs, client)
        except dbos_error.DBOSQueueDeduplicatedError:
            continue  # Its issue has a run. This job is offered again until that has ended.
        except DBAPIError:
            raise
        except Exception as error:  # Left as it is, it would hold up every other job.
            runs.fail(job, f"It could not be queued ({type(error).__name__}).")


def _enqueue_job(job: Job, runs: JobRuns, client: DBOSClient) -> None:
    rules: EnqueueOptions = _options(TRIAGE, "", job.repository_id)
    rules["deduplication_id"] = f"{job.repository_id}#{job.number}"
    if not job.starts:  # With no priority, one that has begun goes ahead of all others.
        rules["priority"] = 1 + (job.priority - Priority.COMMAND) * _PLACES + job.id % _PLACES
    if (delay := (job.due_at or 0) - time.time()) > 0:
        rules["delay_seconds"] = delay
    done = _stop_and_collect(job.resume_from) if job.resume_from else {}
    runs.create(
        job,
        lambda connection, run: client.enqueue_in_transaction(
            connection, {**rules, "workflow_id": run}, job.request, done
        ),
    )


def _stop_and_collect(run: str) -> dict[str, Any]:
    """What the steps of this run, and of those before it, returned."""
    DBOS.cancel_workflow(run)
    workflow = DBOS.get_workflow_status(run)
    if not (workflow and workflow.input and workflow.app_version == VERSION):
        return {}
    steps = [step for step in DBOS.list_workflow_steps(run) if not step["error"]]
    return {**workflow.input["args"][1], **{it["function_name"]: it["output"] for it in steps}}


def _options(name: str, workflow_id: str, partition: object) -> EnqueueOptions:
    return {
        "queue_name": name,
        "workflow_name": name,
        "workflow_id": workflow_id,
        "queue_partition_key": str(partition),
        "app_version": VERSION,
    }
