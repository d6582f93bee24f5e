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
    """Cached responses, limits and the pace of writes. GitHub counts its limits per account."""

    def __init__(
        self, *, longest_wait: float, sleep: Sleep = asyncio.sleep, installation_id: int = 0
    ) -> None:
        self.installation_id = installation_id  # 0 for the App itself, or a person's token.
        self.longest_wait = longest_wait  # Seconds. A rate limit that lasts longer is an error.
        self.sleep = sleep
        self.responses = _ResponseCache(maxsize=128)
        self._writing = asyncio.Lock()
        self._next_write = 0.0
        self._limits: dict[str | None, float] = {}  # Each resource that is used up, and until when.

    async def wait_out(self, seconds: float, resource: str | None) -> None:
        """Wait for a limit to end, and hold other requests back: GitHub bans those who go on.

        A secondary limit has no `resource`, and holds all of them. If `sleep` raises, the limit
        holds all the same.
        """
        end = self._limits[resource] = max(
            time.monotonic() + seconds, self._limits.get(resource, 0)
        )
        await self.sleep(seconds)
        if self._limits.get(resource) == end:
            del self._limits[resource]

    async def respect_limits(self, resource: str) -> None:
        end = max(self._limits.get(None, 0), self._limits.get(resource, 0))
        if (wait := end - time.monotonic()) > 0:
            await self.sleep(wait)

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
