"""GitHub for commands that need no App: with GITHUB_TOKEN, or with no credentials at all."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AbstractAsyncContextManager, suppress
from typing import Any, TypeVar
from urllib.parse import urlsplit

from pydantic import AliasPath, BaseModel, Field

from bot.config.settings import Settings
from bot.github.api.account import Account
from bot.github.api.client import Client, open_client
from bot.github.api.errors import GitHubError, GoneError, tolerating
from bot.github.api.hosts import web_url
from bot.github.api.models import Repository
from bot.github.api.transport import FixedToken
from bot.support.errors import VerdictError
from handlers.payloads import User

T = TypeVar("T")

_LONGEST_WAIT = 120  # Someone is watching: an error serves them better than an hour's silence.


def token_client(settings: Settings, token: str | None) -> AbstractAsyncContextManager[Client]:
    """For a request or two. It waits for no rate limit."""
    return open_client(settings.github_api_url, FixedToken(token), Account(longest_wait=0))


class TokenSession:
    """Blocking calls that share one cache and one pace of writes. Close it after use."""

    def __init__(self, settings: Settings, host: str | None = None, *, post: bool = False) -> None:
        """`host` is that of the URL which the user gave, if any."""
        token = settings.github_token
        self.token = (token.get_secret_value().strip() if token else "") or None
        if post and not self.token:
            raise VerdictError(
                "--post needs GITHUB_TOKEN. Set it to a token that may write issues."
            )
        site = web_url(settings.github_api_url)
        if site and host and host.lower() != urlsplit(site).hostname:
            raise VerdictError(
                f"That address is on {host}, but Verdict is set up for {site}. "
                "Set VERDICT_GITHUB_API_URL to that server's API."
            )
        self.settings = settings
        self._account = Account(longest_wait=_LONGEST_WAIT)
        self._runner = asyncio.Runner()
        self._login = ""

    def close(self) -> None:
        self._runner.close()

    def client(self) -> AbstractAsyncContextManager[Client]:
        """Each has its own connections, since a whole triage may lie between two."""
        return open_client(self.settings.github_api_url, FixedToken(self.token), self._account)

    def wait_for(self, work: Coroutine[Any, Any, T]) -> T:
        return self._runner.run(work)

    def call(self, work: Callable[[Client], Awaitable[T]]) -> T:
        async def with_client() -> T:
            async with self.client() as client:
                return await work(client)

        return self.wait_for(with_client())

    def repository(self, name: str) -> Repository:
        with tolerating(404):
            return self.call(lambda client: client.get(Repository, f"/repos/{name}"))
        raise GoneError(
            f"{name} was not found. Check the name; a private repository needs a "
            "GITHUB_TOKEN that can read it."
        )

    async def login(self) -> str:
        """The name that comments appear under. It is empty with no token."""
        if self.token and not self._login:
            async with self.client() as client:
                self._login = await _login_of(client)
        return self._login


class _Viewer(BaseModel):
    login: str = Field(validation_alias=AliasPath("viewer", "login"))


async def _login_of(client: Client) -> str:
    with tolerating(403):
        return (await client.get(User, "/user")).login
    # `/user` refuses an installation's token, and most of those are GitHub Actions'.
    name = "github-actions"
    with suppress(GitHubError):
        name = (await client.query(_Viewer, "query { viewer { login } }")).login
    return f"{name.removesuffix('[bot]')}[bot]"
