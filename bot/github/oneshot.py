"""GitHub for commands that need no App: with GITHUB_TOKEN, or with no credentials at all."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import urlsplit

from pydantic import BaseModel
from sqlalchemy import Engine

from bot.config.options import Labels, Mode, RepositoryConfig
from bot.config.scrub import Scrubber
from bot.config.settings import Settings
from bot.enrich import Background
from bot.github import publishing
from bot.github.account import Account
from bot.github.client import Client
from bot.github.draft_pull import DraftPull, may_have_pull
from bot.github.errors import GitHubError, GoneError, RefusedError
from bot.github.hosts import web_url
from bot.github.marker import is_marked
from bot.github.models import Issue, Repository
from bot.github.permissions import Maintainers
from bot.github.proposal import Proposal
from bot.github.ratings import publish_ratings
from bot.github.reading import read_snapshot
from bot.github.references import IssueReference
from bot.github.repository_config import read_config
from bot.github.thread import Thread, find_thread, origin_of
from bot.github.tracker import read_background
from bot.github.transport import FixedToken, new_session
from bot.issue.snapshot import IssueSnapshot
from bot.support.errors import VerdictError
from bot.workspace.mirror import Origin
from handlers.payloads import User
from report_formats.model import Report

T = TypeVar("T")

_CONTRIBUTORS = ("OWNER", "MEMBER", "COLLABORATOR", "CONTRIBUTOR")
_LONGEST_WAIT = 120  # Someone is watching: an error serves them better than an hour's silence.


class ListedIssue(Issue):
    comments: int = 0
    author_association: str = "NONE"


@dataclass(frozen=True)
class Reading:
    issue: IssueSnapshot
    origin: Origin
    is_open: bool


class GitHub:
    """Blocking calls that share one cache and one pace of writes. Close it after use."""

    def __init__(self, settings: Settings, host: str | None = None) -> None:
        """`host` is that of the URL which the user gave, if any."""
        site = web_url(settings.github_api_url)
        if site and host and host.lower() != urlsplit(site).hostname:
            raise VerdictError(
                f"That address is on {host}, but Verdict is set up for {site}. "
                "Set VERDICT_GITHUB_API_URL to that server's API."
            )
        token = settings.github_token
        self._settings = settings
        self._token = token.get_secret_value().strip() if token else None
        self._account = Account(longest_wait=_LONGEST_WAIT)
        self._runner = asyncio.Runner()
        self._login: str | None = None

    def close(self) -> None:
        self._runner.close()

    def repository(self, name: str) -> Repository:
        try:
            return self._call(lambda client: client.get(Repository, f"/repos/{name}"))
        except RefusedError as error:
            if error.status != 404:
                raise
            raise GoneError(
                f"{name} was not found. Check the name; a private repository needs a "
                "GITHUB_TOKEN that can read it."
            ) from None

    def origin(self, repository: Repository) -> Origin:
        return origin_of(repository, self._settings, self._token)

    def options(self, name: str) -> RepositoryConfig:
        return self._call(lambda client: read_config(client, name))

    def open_issues(self, repository: Repository) -> list[ListedIssue]:
        """The oldest first, with no pull requests."""

        async def read(client: Client) -> list[ListedIssue]:
            path = f"/repos/{repository.full_name}/issues?state=open&sort=created&direction=asc"
            issues = client.each(ListedIssue, path)
            found = {it.number: it async for it in issues if it.pull_request is None}
            return list(found.values())

        return self._call(read)

    def read(self, reference: IssueReference) -> Reading:
        async def read(thread: Thread) -> Reading:
            issue = await read_snapshot(thread)
            return Reading(issue, self.origin(thread.repository), thread.issue.state == "open")

        return self._on(reference, read)

    def objection(self, reference: IssueReference, options: RepositoryConfig) -> str | None:
        """Why there is to be no automatic run on this issue, if there is a reason."""

        async def check(thread: Thread) -> str | None:
            if await _is_best_left_alone(thread, await self._own_login(thread.client)):
                return "the issue is closed, is locked, or has an App's report"
            if not await _is_welcome(thread, options.automatic_for):
                return f"verdict.yml says `automatic_for: {options.automatic_for}`"
            return None

        if options.mode is Mode.COMMANDS:
            return "verdict.yml says `mode: commands`"
        return self._on(reference, check)

    def background(
        self, reference: IssueReference, issue: IssueSnapshot, engine: Engine, labels: Labels
    ) -> Background:
        async def read(thread: Thread) -> Background:
            login = await self._own_login(thread.client) if self._token else None
            return await read_background(thread, issue, engine, login, labels.for_ratings())

        return self._on(reference, read)

    def propose(
        self, reference: IssueReference, report: Report, draft: Mapping[str, str]
    ) -> Report:
        """Open the draft pull request, if any, and return the report with its link or a reason."""
        proposal = Proposal.screened(report, draft, Scrubber.for_settings(self._settings))

        async def write(thread: Thread) -> Report:
            login = await self._own_login(thread.client)
            pull = DraftPull(thread, login, lambda: nullcontext(thread.client))
            return await pull.propose(proposal)

        return self._on(reference, write) if may_have_pull(proposal) else proposal.report

    def post(
        self,
        reference: IssueReference,
        report: Report,
        labels: Labels,
        engine: Engine,
        *,
        asked: bool,
        page_url: str | None = None,
    ) -> str | None:
        """Publish under the token's name. Return the comment's URL, or None if none was due.

        Unless someone `asked` about this very issue, it is treated as in an automatic run.
        """

        async def write(thread: Thread) -> str | None:
            login, url = await self._own_login(thread.client), None
            if not asked and await _is_best_left_alone(thread, login):
                return None
            earlier = await publishing.earlier_verdict(thread, login)
            if asked or earlier or publishing.worth_posting_unasked(report):
                latest = publishing.superseding(report, earlier)
                url = await publishing.publish(
                    thread, login, latest, asked=asked, labels=labels, page_url=page_url
                )
            await publish_ratings(thread, login, report, engine, labels.for_ratings())
            return url

        return self._on(reference, write)

    def _on(self, reference: IssueReference, work: Callable[[Thread], Awaitable[T]]) -> T:
        async def on_thread(client: Client) -> T:
            return await work(await find_thread(client, reference.repository, reference.number))

        return self._call(on_thread)

    def _call(self, work: Callable[[Client], Awaitable[T]]) -> T:
        """Each call has its own connections, since a whole triage may lie between two."""

        async def call() -> T:
            async with new_session() as session:
                url, credentials = self._settings.github_api_url, FixedToken(self._token)
                return await work(Client(session, url, credentials, self._account))

        return self._runner.run(call())

    async def _own_login(self, client: Client) -> str:
        self._login = self._login or await _login_of(client)
        return self._login


def require_token(settings: Settings) -> None:
    if not (settings.github_token and settings.github_token.get_secret_value().strip()):
        raise VerdictError("--post needs GITHUB_TOKEN. Set it to a token that may write issues.")


async def _is_welcome(thread: Thread, automatic_for: str) -> bool:
    if automatic_for == "everyone":
        return True
    issue = await thread.client.get(ListedIssue, thread.path)
    if automatic_for == "contributors" and issue.author_association in _CONTRIBUTORS:
        return True
    return issue.user is not None and await Maintainers(thread).include(issue.user.login)


async def _is_best_left_alone(thread: Thread, login: str) -> bool:
    """Closed, locked, or answered by an App, beside whose comment ours would be a second."""
    if thread.issue.state != "open" or thread.issue.locked:
        return True
    return any(
        it.user and it.user.is_bot and it.user.login.lower() != login.lower() and is_marked(it.body)
        for it in await thread.comments()
    )


class _Viewer(BaseModel):
    viewer: User


async def _login_of(client: Client) -> str:
    try:
        return (await client.get(User, "/user")).login
    except RefusedError as error:
        if error.status != 403:
            raise
    # `/user` refuses an installation's token, and most of those are GitHub Actions'.
    name = "github-actions"
    with suppress(GitHubError):
        name = (await client.query(_Viewer, "query { viewer { login } }")).viewer.login
    return f"{name.removesuffix('[bot]')}[bot]"
