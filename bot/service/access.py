"""How the service reaches one issue on GitHub, and what it reads there."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass
from typing import Protocol

from sqlalchemy import Engine

from bot.config.options import ConfigError, RepositoryConfig
from bot.config.settings import Settings
from bot.github.api.client import Client
from bot.github.api.token import TokenSession
from bot.github.marker import is_marked
from bot.github.read.options import read_config
from bot.github.read.permissions import Maintainers
from bot.github.read.rulings import read_ruling
from bot.github.read.thread import Thread, find_thread
from bot.github.write.comment import CommentParts, own_comments
from bot.issue.snapshot import IssueSnapshot
from bot.service.assessment import Assignment
from bot.service.policy import SenderRole, Situation, Trigger
from bot.service.tracker import read_background
from handlers.payloads import CONTRIBUTORS


class IssueAccess(Protocol):
    """The App has one kind, and a person's token has another."""

    @property
    def settings(self) -> Settings: ...

    @property
    def engine(self) -> Engine: ...

    async def login(self) -> str:
        """The name that Verdict writes under."""

    def thread(self) -> AbstractAsyncContextManager[Thread]:
        """The issue as it is now. Raises `GoneError`."""

    def fix_client(self) -> AbstractAsyncContextManager[Client]:
        """A client that may push a branch."""

    def pull_client(self) -> AbstractAsyncContextManager[Client]:
        """A client that may comment on a pull request."""

    def turn(self) -> AbstractAsyncContextManager[None]:
        """Keeps other writers away from the comment."""


@dataclass(frozen=True)
class TokenAccess:
    github: TokenSession
    engine: Engine
    repository: str
    number: int

    @property
    def settings(self) -> Settings:
        return self.github.settings

    async def login(self) -> str:
        return await self.github.login()

    @asynccontextmanager
    async def thread(self) -> AsyncIterator[Thread]:
        async with self.github.client() as client:
            yield await find_thread(client, self.repository, self.number)

    def fix_client(self) -> AbstractAsyncContextManager[Client]:
        return self.github.client()

    def pull_client(self) -> AbstractAsyncContextManager[Client]:
        return self.github.client()

    def turn(self) -> AbstractAsyncContextManager[None]:
        return nullcontext()


async def read_situation(access: IssueAccess, thread: Thread) -> Situation:
    mistake = None
    try:
        config = await read_config(thread.client, thread.repository.full_name)
    except ConfigError as error:
        config, mistake = RepositoryConfig(mode=error.mode), error
    comments = await thread.comments()
    own = own_comments(comments, await access.login())
    parts = CommentParts.parse(own[0].body if own else None)
    by_bots = (it for it in comments if it.user and it.user.is_bot and it not in own)
    return Situation(
        config,
        mistake,
        closed=thread.issue.state != "open",
        locked=thread.issue.locked,
        private=thread.repository.private,
        has_report=bool(parts.report or parts.verdict),
        verdict=parts.verdict,
        disclosed=parts.disclosed,
        has_apps_report=any(is_marked(it.body) for it in by_bots),
        ruling=await read_ruling(thread, comments, config.labels),
    )


async def read_assignment(
    access: IssueAccess, thread: Thread, issue: IssueSnapshot, now: Situation
) -> Assignment:
    login, names = await access.login(), now.config.labels.for_ratings()
    return Assignment(
        issue=issue,
        config=now.config,
        background=await read_background(thread, issue, access.engine, login, names),
        closed=now.closed,
        earlier_verdict=now.verdict,
    )


async def as_if_opened(thread: Thread) -> Trigger:
    """For a triage that nobody asked for, and that no event of GitHub's came with."""
    issue = thread.issue
    maintainer = issue.user is not None and await Maintainers(thread).include(issue.user.login)
    contributor = issue.author_association in CONTRIBUTORS
    return Trigger("event", SenderRole.of(maintainer=maintainer, contributor=contributor))
