"""The App's access to one issue. Every write to GitHub that a worker makes is fenced here."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass, replace
from hashlib import sha256

from sqlalchemy import Engine

from bot.app import notices
from bot.config.options import ConfigError, Mode
from bot.config.settings import Settings
from bot.github.api.app import App
from bot.github.api.client import Client
from bot.github.api.errors import RefusedError
from bot.github.api.models import Permission
from bot.github.read.permissions import permission_of
from bot.github.read.thread import Thread, find_thread
from bot.github.write.comment import CommentParts, react, write_own_comment
from bot.queue.jobs import JobQueue
from bot.service import policy
from bot.service.policy import SenderRole, Situation, Trigger
from bot.store.conversations import Conversation, TurnLostError
from bot.store.reports import Reports
from bot.store.usage import Allowances
from handlers.requests import Action, Cause, TriageRequest
from report_formats.model import Report

log = logging.getLogger(__name__)

_TURN_POLL_SECONDS = 0.25


@dataclass(frozen=True)
class Services:
    settings: Settings
    app: App
    engine: Engine

    def serves(self, repository: str) -> bool:
        allowed = self.settings.allowed_accounts.replace(",", " ").lower().split()
        return not allowed or repository.partition("/")[0].lower() in allowed


class IssueContext:
    """`key` is the same in every run of a job. `run` is None for a request that is no job yet."""

    def __init__(
        self, services: Services, request: TriageRequest, key: str, run: str | None = None
    ) -> None:
        self.services, self.request, self.key, self.run = services, request, key, run
        self.settings, self.engine = services.settings, services.engine
        self.queue = JobQueue(services.engine)
        self.conversation = Conversation(services.engine, request.repository_id, request.number)
        self._where = request.installation_id, request.repository_id
        self._has_turn = False
        self._one_turn = asyncio.Lock()

    async def login(self) -> str:
        return await self.services.app.login()

    @asynccontextmanager
    async def thread(self) -> AsyncIterator[Thread]:
        request = self.request
        async with self.services.app.client(*self._where, self._fence) as client:
            yield await find_thread(
                client,
                request.repository,
                request.number,
                repository_id=request.repository_id,
                may_be_pull=request.on_pull,
            )

    def for_issue(self, number: int) -> "IssueContext":
        """The same job's access to an issue that its pull request is about."""
        request = self.request.model_copy(update={"number": number, "on_pull": False})
        return IssueContext(self.services, request, self.key, self.run)

    def fix_client(self) -> AbstractAsyncContextManager[Client]:
        return self.services.app.fix_client(*self._where, self._fence)

    def pull_client(self) -> AbstractAsyncContextManager[Client]:
        return self.services.app.pull_client(*self._where, self._fence)

    async def clone_token(self) -> str:
        return await self.services.app.clone_token(*self._where)

    async def submodule_token(self, name: str) -> str | None:
        return await self.services.app.submodule_token(self._where[0], name)

    async def _fence(self) -> None:
        if self.run:
            await asyncio.to_thread(self.queue.require_mine, self.run)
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

    async def edit(self, thread: Thread, change: Callable[[CommentParts], CommentParts]) -> None:
        async with self.turn():
            await write_own_comment(thread, await self.login(), change)

    async def react(self, thread: Thread, *, granted: bool) -> None:
        """To the request's command."""
        assert self.request.command
        own = self.pull_client() if self.request.on_pull else nullcontext(thread.client)
        async with own as client:
            reaction = "eyes" if granted else "confused"
            await react(replace(thread, client=client), self.request.command.comment_id, reaction)

    async def say(self, thread: Thread, notice: str) -> None:
        await self.edit(thread, lambda parts: replace(parts, notice=notice))

    async def clear_progress(self, thread: Thread) -> None:
        await self.edit(thread, lambda parts: replace(parts, progress=""))

    async def allow(self, topic: str, limit: int = 1, *, daily: bool = False) -> bool:
        """Whether this is one of the first `limit` requests in the repository to ask."""
        allow, repository_id = Allowances(self.engine).allow, self.request.repository_id
        return await asyncio.to_thread(allow, repository_id, topic, self.key, limit, daily=daily)

    async def stored_report(self, *, shadow: bool) -> Report | None:
        """None unless the App has run the issue. A sweep stores reports too, and posts none."""
        if not (await asyncio.to_thread(self.conversation.recall)).triaged_text:
            return None
        issue = self.request.repository_id, self.request.number
        stored = await asyncio.to_thread(Reports(self.engine).get, *issue, shadow=shadow)
        return stored.report if stored else None

    async def trigger(self, thread: Thread, now: Situation) -> Trigger:
        """The request, in the policy's terms."""
        request, command = self.request, self.request.command
        sender = Permission(permission="none")
        try:
            sender = await permission_of(thread, request.sender) if request.sender else sender
        except RefusedError:
            if command:  # An automatic run needs nobody's rights.
                raise
        return Trigger(
            "command" if command else "merge" if request.cause is Cause.MERGE else "event",
            SenderRole.of(maintainer=sender.can_triage, contributor=request.by_contributor),
            by_app=True,
            triaged_before=await self.stored_report(shadow=now.shadow) is not None,
            wants_fix=command is not None and command.action is Action.FIX and sender.can_write,
        )

    async def report_mistake(self, thread: Thread, mistake: ConfigError, trigger: Trigger) -> None:
        """Once in a repository, and to any maintainer who asks, if the file may allow a post."""
        log.warning("Nothing is run. %s", mistake)
        asked = trigger.is_maintainers_command
        if mistake.mode is Mode.SHADOW or (mistake.mode is Mode.COMMANDS and not asked):
            return
        if await self.allow(f"mistake {sha256(str(mistake).encode()).hexdigest()}") or asked:
            await self.say(thread, notices.mistake(mistake))

    async def may_start(self, thread: Thread, trigger: Trigger, now: Situation) -> bool:
        if now.mistake and not policy.is_out_of_bounds(trigger, now):
            await self.report_mistake(thread, now.mistake, trigger)
            return False
        if reason := policy.objection(trigger, now):
            log.info("Nothing is run, because %s.", reason)
        return not reason
