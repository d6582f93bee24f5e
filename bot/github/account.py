"""What the requests of one installation, or of one token, share."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

from cachetools import LRUCache

PAGE_SIZE = 100
_SECONDS_BETWEEN_WRITES = 1.0

Sleep = Callable[[float], Awaitable[None]]
_Cached = tuple[str | None, str | None, Any, str | None]  # ETag, date, data, next page.


class _ResponseCache(LRUCache[str, _Cached]):
    def __setitem__(self, url: str, response: _Cached) -> None:
        _, _, data, next_page = response
        # A full last page keeps its ETag when a new page follows it, so a 304 would hide that page.
        if not (isinstance(data, list) and len(data) >= PAGE_SIZE and next_page is None):
            super().__setitem__(url, response)


class Account:
    """Cached responses and the pace of writes. GitHub counts its limits per account too."""

    def __init__(self, *, longest_wait: float, sleep: Sleep = asyncio.sleep) -> None:
        self.longest_wait = longest_wait  # Seconds. A rate limit that lasts longer is an error.
        self.sleep = sleep
        self.responses = _ResponseCache(maxsize=128)
        self._writing = asyncio.Lock()
        self._next_write = 0.0

    @asynccontextmanager
    async def turn_to_write(self) -> AsyncIterator[None]:
        """GitHub asks for writes one at a time and a second apart."""
        async with self._writing:
            if (wait := self._next_write - time.monotonic()) > 0:
                await self.sleep(wait)
            try:
                yield
            finally:
                self._next_write = time.monotonic() + _SECONDS_BETWEEN_WRITES
