"""Turns each event that could not be taken in into a failed job, which can be seen and retried."""

import logging

from dbos import DBOS
from sqlalchemy import Engine

from bot.queue.jobs import JobQueue
from bot.queue.names import INTAKE
from bot.queue.runs import MOST_DEATHS
from bot.store.removals import was_uninstalled
from bot.support import metrics

log = logging.getLogger(__name__)

_FAILED = ["ERROR", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
_AT_ONCE = 100


def collect_failed_intakes(engine: Engine) -> None:
    """A workflow can't do this itself, since what failed may be the database or its worker."""
    for workflow in DBOS.list_workflows(name=INTAKE, status=_FAILED, limit=_AT_ONCE):
        event = workflow.input["args"][0] if workflow.input else {}
        error = str(workflow.error or f"Its worker died {MOST_DEATHS} times.")
        is_wanted = not was_uninstalled(engine, event.get("installation_id", 0))
        queue, delivery = JobQueue(engine), workflow.workflow_id
        if is_wanted and (job := queue.add_failed_intake(delivery, event, error)):
            log.error("%s failed: %s To try again: verdict jobs retry %d", job, error, job.id)
            metrics.job_failed()
        DBOS.delete_workflow(delivery)
