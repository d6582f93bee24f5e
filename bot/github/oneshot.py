"""GitHub for `verdict run`: one issue, with GITHUB_TOKEN or with no credentials at all."""

import asyncio
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from pydantic import BaseModel

from bot.errors import VerdictError
from bot.github.account import Account
from bot.github.client import Client
from bot.github.draft_pull import DraftPull, may_have_pull
from bot.github.errors import GitHubError, RefusedError
from bot.github.hosts import web_url
from bot.github.proposal import Proposal
from bot.github.publishing import earlier_verdict, publish, superseding
from bot.github.reading import read_snapshot
from bot.github.thread import Thread, find_thread, origin_of
from bot.github.transport import new_session
from bot.scrub import Scrubber
from bot.settings import Settings
from bot.triage.snapshot import IssueSnapshot
from bot.workspace.mirror import Origin
from handlers.payloads import User
from report_formats.model import Report

_REPOSITORY = r"(?P<repository>\w[\w-]*/(?!\.\.?[/#])[\w.-]+)"
_NUMBER = r"(?P<number>[1-9]\d{0,9})"
_SHORT_FORM = re.compile(f"{_REPOSITORY}#{_NUMBER}", re.ASCII)
_URL_FORM = re.compile(
    rf"https?://(www\.)?(?P<host>[\w.-]+)(:\d+)?/{_REPOSITORY}/(issues|pull)/{_NUMBER}/?([?#].*)?",
    re.ASCII,
)
_LONGEST_WAIT = 120  # Someone is watching: an error serves them better than an hour's silence.


@dataclass(frozen=True)
class IssueReference:
    repository: str  # OWNER/REPO
    number: int
    host: str | None = None  # Set when it was given as a URL.

    def __str__(self) -> str:
        return f"{self.repository}#{self.number}"


def parse_reference(text: str) -> IssueReference:
    match = _SHORT_FORM.fullmatch(text.strip()) or _URL_FORM.fullmatch(text.strip())
    if not match:
        raise VerdictError(
            f"{text!r} does not name an issue. Give OWNER/REPO#N or the issue's URL."
        )
    return IssueReference(match["repository"], int(match["number"]), match.groupdict().get("host"))


def fetch(reference: IssueReference, settings: Settings) -> tuple[IssueSnapshot, Origin]:
    """Read the issue, and say where its code is. Writes nothing."""

    async def read() -> tuple[IssueSnapshot, Origin]:
        async with _open(reference, settings) as thread:
            origin = origin_of(thread.repository, settings, _token(settings))
            return await read_snapshot(thread), origin

    return asyncio.run(read())


def propose(
    reference: IssueReference, report: Report, draft: Mapping[str, str], settings: Settings
) -> Report:
    """Open the draft pull request, if any, and return the report with its link or a reason."""
    proposal = Proposal.screened(report, draft, Scrubber.for_settings(settings))

    async def write() -> Report:
        async with _open(reference, settings) as thread:
            login = await _own_login(thread.client)
            pull = DraftPull(thread, login, lambda: nullcontext(thread.client))
            return await pull.propose(proposal)

    return asyncio.run(write()) if may_have_pull(proposal) else proposal.report


def post(reference: IssueReference, report: Report, settings: Settings) -> str:
    """Publish the report under the token's name, and return the comment's URL."""
    if settings.github_token is None:
        raise VerdictError("Posting needs a token that can write issues. Set GITHUB_TOKEN.")

    async def write() -> str:
        async with _open(reference, settings) as thread:
            login = await _own_login(thread.client)
            earlier = await earlier_verdict(thread, login)
            return await publish(thread, login, superseding(report, earlier), asked=True)

    return asyncio.run(write())


@dataclass(frozen=True, repr=False)
class _FixedToken:
    token: str | None

    async def authorization(self) -> str | None:
        return f"Bearer {self.token}" if self.token else None

    def discard(self) -> bool:
        return False


def _token(settings: Settings) -> str | None:
    return settings.github_token.get_secret_value().strip() if settings.github_token else None


@asynccontextmanager
async def _open(reference: IssueReference, settings: Settings) -> AsyncIterator[Thread]:
    site = web_url(settings.github_api_url)
    if site and reference.host and reference.host.lower() != urlsplit(site).hostname:
        raise VerdictError(
            f"That issue is on {reference.host}, but Verdict is set up for {site}. "
            "Set VERDICT_GITHUB_API_URL to that server's API."
        )
    async with new_session() as session:
        credentials, account = _FixedToken(_token(settings)), Account(longest_wait=_LONGEST_WAIT)
        client = Client(session, settings.github_api_url, credentials, account)
        yield await find_thread(client, reference.repository, reference.number)


class _Viewer(BaseModel):
    viewer: User


async def _own_login(client: Client) -> str:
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
