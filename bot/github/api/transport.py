"""The HTTP layer under gidgethub: credentials, redirects, rate limits and retries."""

import json
import logging
import math
import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import aiohttp
from gidgethub.abc import GitHubAPI
from yarl import URL

from bot.github.api.account import Account
from bot.github.api.errors import RefusedError, UnavailableError
from bot.github.api.hosts import API_VERSION, version_header
from bot.github.api.limits import Limit, limit_met, report_quota, resource_of

log = logging.getLogger(__name__)

ATTEMPTS = 4
_REDIRECTS = (301, 302, 307, 308)
_ISSUES_PATH = re.compile(r"/(repos/[^/]+|repositories)/[^/]+/issues\b")

# Awaited just before each try at a write, after all waiting. It stops the write by raising.
Fence = Callable[[], Awaitable[None]]


class Credentials(Protocol):
    async def authorization(self) -> str | None:
        """The Authorization header for a request that is about to be sent."""

    def discard(self) -> bool:
        """Forget what GitHub has just rejected, and say whether something new can be had."""


class _NoAnswerError(Exception):
    """Of this very request, and not of the one that fetched its token."""


@dataclass(frozen=True, repr=False)
class FixedToken:
    """A person's token, or None for no credentials at all."""

    token: str | None

    async def authorization(self) -> str | None:
        return f"Bearer {self.token}" if self.token else None

    def discard(self) -> bool:
        return False


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes

    @property
    def message(self) -> str:
        try:
            return " ".join(json.loads(self.body)["message"].split())[:200]
        except (ValueError, LookupError, TypeError, AttributeError):
            return "no reason given"


class Transport(GitHubAPI):
    """All of this is in `_request`, because gidgethub's hooks miss GraphQL and network errors."""

    def __init__(
        self,
        session: aiohttp.ClientSession,
        api_url: str,
        credentials: Credentials,
        account: Account,
        *,
        paced: bool = False,
        fence: Fence | None = None,
        repeatable: bool = True,
        cached: bool = True,
    ) -> None:
        cache = account.responses if cached else None
        super().__init__("verdict-triage", base_url=api_url, cache=cache)
        self._session = session
        self._credentials = credentials
        self._account = account
        self._paced = paced
        self._fence = fence
        self._repeatable = repeatable

    async def sleep(self, seconds: float) -> None:
        await self._account.sleep(seconds)

    async def download(self, path: str, media_type: str) -> bytes:
        """The answer's own bytes. gidgethub would decode them, and its cache knows no types."""
        headers = {"accept": media_type, "user-agent": self.requester}
        return (await self._request("GET", self.base_url.rstrip("/") + path, headers)).body

    async def _request(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes = b""
    ) -> Response:
        target = URL(url, encoded=True)
        attempt = 0
        while True:
            attempt += 1
            last = attempt == ATTEMPTS
            try:
                response = await self._send(method, target, headers, body)
            except _NoAnswerError as error:
                if last or not self._repeatable:
                    raise UnavailableError(str(error)) from None
                await self.sleep(2 ** (attempt - 1))
                continue

            if limit := limit_met(target, *response, attempt):
                await self._wait_out(limit, last=last)
            elif response.status < 300 or response.status == 304:
                return response
            elif response.status in _REDIRECTS:
                # Only a new read can tell a renamed repository from a transferred issue.
                raise UnavailableError(
                    f"GitHub answered {response.status} to {method} {target.path}: "
                    "it has just been renamed or transferred. Try again."
                )
            elif not (response.status == 401 and not last and self._credentials.discard()):
                raise _refusal(method, url, response)

    async def _wait_out(self, limit: Limit, *, last: bool) -> None:
        if last or limit.seconds > self._account.longest_wait:
            anonymous = await self._credentials.authorization() is None
            raise UnavailableError(
                f"GitHub's rate limit is used up. Try again in {math.ceil(limit.seconds / 60)} min"
                + (", or set GITHUB_TOKEN for a far higher limit." if anonymous else ".")
            )
        log.warning("GitHub's rate limit is used up for %.0f s.", limit.seconds)
        await self._account.wait_out(*limit)

    async def _send(
        self, method: str, url: URL, headers: Mapping[str, str], body: bytes
    ) -> Response:
        """Follow redirects for reads alone: a redirected POST becomes a GET and seems to work."""
        for _ in range(ATTEMPTS):
            async with self._account.turn_to_write() if self._paced else nullcontext():
                await self._account.respect_limits(resource_of(url))
                # After the waits, which a token may not outlast.
                authorization = await self._credentials.authorization()
                signed = {**headers, "authorization": authorization} if authorization else headers
                if self._fence:
                    await self._fence()
                response = await self._exchange(method, url, signed, body)
            location = response.headers.get("location")
            if method != "GET" or response.status not in _REDIRECTS or not location:
                break
            url = url.join(URL(location))
        return response

    async def _exchange(
        self, method: str, url: URL, headers: Mapping[str, str], body: bytes
    ) -> Response:
        api = URL(self.base_url)
        # Links and redirects are absolute URLs, and the token would travel with them.
        if (url.scheme, url.host, url.port) != (api.scheme, api.host, api.port):
            raise RefusedError(
                f"GitHub pointed to {url.host}, which is not {api.origin()}. "
                "Check VERDICT_GITHUB_API_URL."
            )
        try:
            async with self._session.request(
                method,
                url,
                headers={**headers, **version_header(self.base_url)},
                data=body,
                allow_redirects=False,
            ) as answer:
                response = Response(answer.status, answer.headers, await answer.read())
        except (aiohttp.ClientError, TimeoutError) as error:
            raise _NoAnswerError(
                f"Could not reach {api.origin()} ({type(error).__name__}). "
                "Check the network, HTTPS_PROXY and VERDICT_GITHUB_API_URL."
            ) from None
        report_quota(self._account.installation_id, url, response.headers)
        if response.status >= 500:
            raise _NoAnswerError(
                f"GitHub answered {response.status} to {method} {url.path}. Try again later."
            )
        return response


def _is_version_retired(url: str, response: Response) -> bool:
    """A retired version gets 410 on every path. Otherwise only issues that are gone do."""
    is_about_issues = _ISSUES_PATH.search(url) and "version" not in response.message.lower()
    return response.status == 410 and not is_about_issues


def _refusal(method: str, url: str, response: Response) -> RefusedError:
    if _is_version_retired(url, response):  # With no status, so that none takes it for a deletion.
        return RefusedError(
            f"GitHub has retired version {API_VERSION} of its API ({response.message}). "
            "Upgrade Verdict."
        )
    if needed := response.headers.get("x-accepted-github-permissions"):
        remedy = f"Check that the token or App has the permission {needed}."
    elif response.status == 401:
        remedy = "Check GITHUB_TOKEN, or VERDICT_APP_ID, VERDICT_PRIVATE_KEY and the clock."
    else:
        remedy = "Check that it still exists and that the token or App has access to it."
    return RefusedError(
        f"GitHub answered {response.status} ({response.message}) to {method} {URL(url).path}. "
        + remedy,
        response.status,
    )
