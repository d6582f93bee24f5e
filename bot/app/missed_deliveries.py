"""Catch up on the webhooks that never arrived. GitHub keeps them for three days, and retries none.

Each is read from the API and put straight into the inbox, which takes a delivery's id once. So
any number of workers may do this, and it works while no web process can be reached.
"""

import asyncio
import logging
from contextlib import aclosing
from datetime import datetime, timedelta
from typing import Any

from cachetools import LRUCache
from pydantic import AliasPath, BaseModel, Field

from bot.github.api.app import App
from bot.github.api.client import Client
from bot.github.api.errors import RefusedError
from bot.github.api.models import DeliveryAttempt
from bot.store.inbox import Delivery, Inbox
from handlers.routing import is_handled, route

log = logging.getLogger(__name__)

PATH = "/app/hook/deliveries"
_LATENESS = timedelta(minutes=15)  # An attempt can be listed after newer ones.
# Both leave most of the App's 5,000 requests an hour for making tokens.
_MOST_LISTED = 20_000
_MOST_FETCHED = 100


class _DeliveryContents(BaseModel):
    payload: Any = Field(None, validation_alias=AliasPath("request", "payload"))


class MissedDeliveries:
    def __init__(self, app: App, inbox: Inbox) -> None:
        self._app = app
        self._inbox = inbox
        self._listed_until: datetime | None = None
        self._waiting: dict[str, DeliveryAttempt] = {}
        # The inbox has no record of a delivery that asks for no work.
        self._ignored: LRUCache[str, bool] = LRUCache(maxsize=_MOST_LISTED)

    async def recover(self) -> int:
        """One round, oldest first. What is left over, or fails, waits for the next."""
        stored = 0
        async with self._app.own_client() as client:
            await self._list(client)
            for guid in await asyncio.to_thread(self._inbox.known, list(self._waiting)):
                del self._waiting[guid]
            oldest = sorted(self._waiting.values(), key=lambda each: (each.delivered_at, each.id))
            for attempt in oldest[:_MOST_FETCHED]:
                stored += await self._fetch(client, attempt)
                del self._waiting[attempt.guid]
        if stored:
            log.info("Fetched deliveries that had not arrived: %d.", stored)
        return stored

    async def _list(self, client: Client) -> None:
        """Newest first. The API's own filter for failures may miss those with no answer at all."""
        attempts: list[DeliveryAttempt] = []
        async with aclosing(client.each(DeliveryAttempt, PATH)) as listed:
            async for attempt in listed:
                if self._listed_until and attempt.delivered_at < self._listed_until - _LATENESS:
                    break
                if len(attempts) == _MOST_LISTED:
                    log.warning(
                        "Looked for missed deliveries only as far back as %s. Run `verdict sweep` "
                        "for issues that were opened before that while Verdict was down.",
                        attempt.delivered_at,
                    )
                    break
                attempts.append(attempt)
        arrived = {attempt.guid for attempt in attempts if attempt.arrived}
        self._waiting |= {
            attempt.guid: attempt
            for attempt in attempts
            if attempt.guid not in arrived and attempt.guid not in self._ignored
            if is_handled(attempt.event, attempt.action)
        }
        if attempts:
            self._listed_until = attempts[0].delivered_at

    async def _fetch(self, client: Client, attempt: DeliveryAttempt) -> bool:
        if await asyncio.to_thread(self._inbox.known, [attempt.guid]):
            return False  # Another worker was quicker.
        try:
            contents = await client.get(_DeliveryContents, f"{PATH}/{attempt.id}")
            work = route(attempt.event, contents.payload)
        except (RefusedError, ValueError) as error:
            if isinstance(error, RefusedError) and error.status in (401, 403):
                raise
            log.warning("Delivery %s has expired or is malformed, and is skipped.", attempt.guid)
            work = None
        if work is None:
            self._ignored[attempt.guid] = True
            return False
        await asyncio.to_thread(self._inbox.store, [Delivery.of(attempt.guid, work)])
        return True
