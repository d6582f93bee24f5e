"""Move acknowledged deliveries to the queue, which is too slow to take them as they come."""

import asyncio
import json
import logging
import time

from dbos import DBOS, EnqueueOptions
from sqlalchemy import Engine

from bot.queue.names import INTAKE, VERSION
from bot.store.inbox import Delivery, Inbox
from bot.support import logs

log = logging.getLogger(__name__)

_AT_ONCE = 20
_CLAIM_SECONDS = 10  # How long the deliveries of a worker that dies wait for another.
_POLL_SECONDS = 0.1
_OUTAGE_SECONDS = 2
_EXPIRY_SECONDS = 600


async def move_deliveries(engine: Engine) -> None:
    """Run until cancelled. Any number of workers may do so at once."""
    inbox, outage = Inbox(engine), logs.Outage(log, "move deliveries to the queue")
    next_expiry = time.monotonic()
    while True:
        with outage:
            if time.monotonic() >= next_expiry:
                next_expiry = time.monotonic() + _EXPIRY_SECONDS
                await asyncio.to_thread(inbox.expire)
            found = await asyncio.to_thread(move_some, inbox)
            await asyncio.sleep(0 if found else _POLL_SECONDS)
        if outage.ongoing:
            await asyncio.sleep(_OUTAGE_SECONDS)


def move_some(inbox: Inbox) -> bool:
    """Return whether any were waiting."""
    claimed = inbox.claim(_AT_ONCE, _CLAIM_SECONDS)
    if moved := [delivery.id for delivery in claimed if _enqueue(delivery)]:
        inbox.mark_moved(moved)
    return bool(claimed)


def _enqueue(delivery: Delivery) -> bool:
    """The workflow takes the delivery's id, so enqueueing it again starts nothing."""
    try:
        request = json.loads(delivery.request)
        options: EnqueueOptions = {
            "queue_name": INTAKE,
            "queue_partition_key": str(request.get("installation_id")),
            "workflow_name": INTAKE,
            "workflow_id": delivery.id,
            "app_version": VERSION,
        }
        DBOS.enqueue_workflow_with_options(options, request)
    except Exception:
        with logs.bound(delivery=delivery.id):
            log.exception("Could not queue a delivery. It will be tried again.")
        return False
    return True
