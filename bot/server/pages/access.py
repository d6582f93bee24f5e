"""Whose pages a visitor may see. Nothing is shown on an answer of GitHub's that is minutes old."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from contextlib import AbstractAsyncContextManager
from functools import cached_property
from typing import Any, TypeVar

from cachetools import TTLCache
from sqlalchemy import Engine

from bot.config.settings import Settings
from bot.github.api.app import App
from bot.github.api.client import Client
from bot.github.api.errors import UnavailableError
from bot.github.api.oauth import Visitor
from bot.github.api.token import token_client
from bot.github.read.permissions import permission_in
from bot.service.recheck import recheck_marks, recheck_visibility
from bot.store.reports import Reports, StoredRepository

T = TypeVar("T")

_FRESH_SECONDS = 180
_RETRY_SECONDS = 15  # A failure is remembered too, or visitors could use up the rate limit.
_PATIENCE_SECONDS = 10
_QUESTIONS_AT_ONCE = 8


class PageAccess:
    """Each method raises `GitHubError` if GitHub does not say."""

    def __init__(self, settings: Settings, engine: Engine) -> None:
        self._settings, self._engine = settings, engine
        self._answers: TTLCache[Hashable, asyncio.Task[Any]] = TTLCache(20_000, _FRESH_SECONDS)
        self._room = asyncio.Semaphore(_QUESTIONS_AT_ONCE)

    async def allows(self, known: StoredRepository, visitor: Visitor | None) -> bool:
        if not (home := await self._confirmed(known)):
            return False
        # An event may have made it private since GitHub was last asked.
        stored = await asyncio.to_thread(Reports(self._engine).repository, home.repository_id)
        if stored and not (stored.private or home.private):
            return True
        return visitor is not None and await self._can_read(home, visitor)

    async def withhold_marked(self, known: StoredRepository) -> None:
        if home := await self._confirmed(known):
            await self._ask("marks", home, lambda it: recheck_marks(it, self._engine, home))

    def close(self) -> None:
        for task in list(self._answers.values()):
            task.cancel()

    async def _confirmed(self, known: StoredRepository) -> StoredRepository | None:
        return await self._ask(
            "visibility", known, lambda client: recheck_visibility(client, self._engine, known)
        )

    async def _can_read(self, home: StoredRepository, visitor: Visitor) -> bool:
        granted = await self._ask(
            visitor, home, lambda client: permission_in(client, home.full_name, visitor.login)
        )
        # A login that was given up can be taken by someone else.
        return granted.permission != "none" and granted.user_id == visitor.id

    async def _ask(
        self,
        topic: Hashable,
        home: StoredRepository,
        question: Callable[[Client], Coroutine[Any, Any, T]],
    ) -> T:
        """All who want to know the same share one request, which goes on if they give up."""
        key = topic, home.repository_id

        async def ask() -> T:
            async with self._room, self._client(home) as client:
                return await question(client)

        def forget_failure(done: asyncio.Task[T]) -> None:
            if not done.cancelled() and done.exception():
                done.get_loop().call_later(_RETRY_SECONDS, self._answers.pop, key, None)

        task: asyncio.Task[T] | None = self._answers.get(key)
        if task is None:
            task = self._answers[key] = asyncio.create_task(ask())
            task.add_done_callback(forget_failure)
        await asyncio.wait([task], timeout=_PATIENCE_SECONDS)
        if not task.done():
            raise UnavailableError(f"GitHub has yet to answer about {home.full_name}.")
        return task.result()

    def _client(self, home: StoredRepository) -> AbstractAsyncContextManager[Client]:
        """A web process that lacks the App's key can still confirm what is public."""
        if self._settings.private_key and home.installation_id is not None:
            return self._app.client(home.installation_id, home.repository_id)
        token = self._settings.github_token
        return token_client(self._settings, token.get_secret_value().strip() if token else None)

    @cached_property
    def _app(self) -> App:
        return App(self._settings, longest_wait=0)
