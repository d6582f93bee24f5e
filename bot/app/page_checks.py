"""At start-up and each hour, makes up for a missed security label, deletion or change to private.

The web process asks again before it shows a page. This is for the comments, and for exports.
"""

import asyncio
import logging
import math

from cachetools import TTLCache
from sqlalchemy import Engine

from bot.github.api.app import App
from bot.github.api.client import Client
from bot.github.api.errors import GitHubError
from bot.service.recheck import recheck_existence, recheck_marks, recheck_visibility
from bot.store.reports import Reports, StoredRepository

log = logging.getLogger(__name__)

# Listing a repository's issues takes many requests, and only days of downtime can hide a deletion.
_LISTED_SECONDS = 24 * 3600


class PageChecks:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._listed: TTLCache[int, bool] = TTLCache(math.inf, _LISTED_SECONDS)

    async def run(self, app: App) -> None:
        for known in await asyncio.to_thread(Reports(self._engine).repositories):
            if known.installation_id is None:
                continue
            try:
                async with app.client(known.installation_id, known.repository_id) as client:
                    await self._check(client, known)
            except GitHubError as error:
                log.warning("The reports of %s were not checked. %s", known.full_name, error)

    async def _check(self, client: Client, known: StoredRepository) -> None:
        if home := await recheck_visibility(client, self._engine, known):
            await recheck_marks(client, self._engine, home)
            if home.repository_id not in self._listed:
                await recheck_existence(client, self._engine, home)
                self._listed[home.repository_id] = True
