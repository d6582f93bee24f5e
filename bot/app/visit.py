"""One step's access to an issue. Every write to GitHub that a worker makes is fenced here."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, replace
from hashlib import sha256

from sqlalchemy import Engine

from bot.app import notices
from bot.config.options import ConfigError, Mode, RepositoryConfig
from bot.config.settings import Settings
from bot.github.app import App
from bot.github.client import Client
from bot.github.errors import RefusedError
from bot.github.own_comment import Parts, write_own_comment
from bot.github.permissions import permission_of
from bot.github.repository_config import read_config
from bot.github.thread import Thread, find_thread
from bot.queue.queue import Queue
from bot.store.conversations import Conversation
from bot.store.reports import Reports
from bot.store.usage import Usage
from handlers.requests import TriageRequest
from report_formats.model import Report

log = logging.getLogger(__name__)

_TURN_POLL_SECONDS = 0.25


class TurnLostError(Exception):
    """A writer stalled, and another may have changed the comment. The step must look again."""


@dataclass(frozen=True)
class Services:
    settings: Settings
    app: App
    engine: Engine

    def serves(self, repository: str) -> bool:
        allowed = self.settings.allowed_accounts.replace(",", " ").lower().split()
        return not allowed or repository.partition("/")[0].lower() in allowed


@dataclass(frozen=True)
class Options:
    """What `verdict.yml` says. With a mistake, only the mode is known, and that cautiously."""

    config: RepositoryConfig
    mistake: ConfigError | None = None

    @property
    def shadow(self) -> bool:
        return self.config.mode is Mode.SHADOW


class Visit:
    """`key` is the same in every try of a job. `run` is this try, and None before it is queued."""

    def __init__(
        self, services: Services, request: TriageRequest, key: str, run: str | None = None
    ) -> None:
        self.services, self.request, self.key, self.run = services, request, key, run
        self.conversation = Conversation(services.engine, request.repository_id, request.number)
        self._has_turn = False
        self._one_turn = asyncio.Lock()

    @asynccontextmanager
    async def thread(self) -> AsyncIterator[Thread]:
        """The issue as it is now. Raises `GoneError`."""
        request = self.request
        async with self.services.app.client(
            request.installation_id, request.repository_id, before_write=self._fence
        ) as client:
            yield await find_thread(
                client, request.repository, request.number, repository_id=request.repository_id
            )

    def fix_client(self) -> AbstractAsyncContextManager[Client]:
        return self.services.app.fix_client(
            self.request.installation_id, self.request.repository_id, before_write=self._fence
        )

    async def _fence(self) -> None:
        if self.run:
            await asyncio.to_thread(Queue(self.services.engine).require_mine, self.run)
        if self._has_turn and not await asyncio.to_thread(self.conversation.keep_turn, self.key):
            raise TurnLostError

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """A command is answered while a job runs, and both could find no comment and make one."""
        async with self._one_turn:
            while not await asyncio.to_thread(self.conversation.take_turn, self.key):  # noqa: ASYNC110
                await asyncio.sleep(_TURN_POLL_SECONDS)
            self._has_turn = True
            try:
                yield
            finally:
                self._has_turn = False
                await asyncio.to_thread(self.conversation.end_turn, self.key)

    async def edit(self, thread: Thread, change: Callable[[Parts], Parts]) -> None:
        async with self.turn():
            await write_own_comment(thread, await self.services.app.login(), change)

    async def say(self, thread: Thread, notice: str) -> None:
        await self.edit(thread, lambda parts: replace(parts, notice=notice))

    async def clear_progress(self, thread: Thread) -> None:
        await self.edit(thread, lambda parts: replace(parts, progress=""))

    async def allow(self, topic: str, limit: int = 1, *, daily: bool = False) -> bool:
        """Whether this is one of the first `limit` requests in the repository to ask."""
        usage, repository_id = Usage(self.services.engine), self.request.repository_id
        return await asyncio.to_thread(
            usage.allow, repository_id, topic, self.key, limit, daily=daily
        )

    async def stored_report(self, *, shadow: bool) -> Report | None:
        """None unless the App has run the issue. A sweep stores reports too, and posts none."""
        if not (await asyncio.to_thread(self.conversation.recall)).triaged_text:
            return None
        reports, request = Reports(self.services.engine), self.request
        stored = await asyncio.to_thread(
            reports.get, request.repository_id, request.number, shadow=shadow
        )
        return stored.report if stored else None

    async def is_maintainers(self, thread: Thread) -> bool:
        sender = self.request.sender
        try:
            return bool(sender) and (await permission_of(thread, sender)).can_triage
        except RefusedError:
            if self.request.command:
                raise
            return False  # An automatic run needs nobody's rights.

    async def report_mistake(self, thread: Thread, mistake: ConfigError, *, asked: bool) -> None:
        """Once in a repository, and to any maintainer who asks, if the file may allow a post."""
        log.warning("Nothing is run. %s", mistake)
        if mistake.mode is Mode.SHADOW or (mistake.mode is Mode.COMMANDS and not asked):
            return
        if await self.allow(f"mistake {sha256(str(mistake).encode()).hexdigest()}") or asked:
            await self.say(thread, notices.mistake(mistake))


async def read_options(thread: Thread) -> Options:
    try:
        return Options(await read_config(thread.client, thread.repository.full_name))
    except ConfigError as mistake:
        return Options(RepositoryConfig(mode=mistake.mode), mistake)
