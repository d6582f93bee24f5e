"""Commit deliveries in groups, so that a burst waits for the disk once and not once each."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from bot.store.inbox import Delivery, Inbox

_PATIENCE_SECONDS = 8  # GitHub waits ten.


class Storer:
    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self._thread = ThreadPoolExecutor(1, "inbox")  # Nothing else can keep it waiting.
        self._waiting: dict[asyncio.Future[None], Delivery] = {}
        self._committing: asyncio.Task[None] | None = None

    async def store(self, delivery: Delivery) -> None:
        """Return once it is committed. After an error, it may have been or not."""
        committed = asyncio.get_running_loop().create_future()
        self._waiting[committed] = delivery
        if self._committing is None or self._committing.done():
            self._committing = asyncio.create_task(self._commit_all())
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                await committed
        except TimeoutError:
            raise TimeoutError(f"the database did not answer in {_PATIENCE_SECONDS} s") from None
        finally:
            self._waiting.pop(committed, None)

    async def _commit_all(self) -> None:
        """A group is whatever came while the one before it was being written."""
        loop = asyncio.get_running_loop()
        while group := self._waiting:
            self._waiting = {}
            failure = None
            try:
                await loop.run_in_executor(self._thread, self._inbox.store, list(group.values()))
            except Exception as error:
                failure = error
            for committed in group:
                if committed.done():
                    continue  # It was given up on.
                if failure:
                    committed.set_exception(failure)
                else:
                    committed.set_result(None)
