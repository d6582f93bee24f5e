"""The HTTP layer under gidgethub: credentials, redirects, rate limits and retries."""

import json
import logging
import math
import time
from collections.abc import Mapping
from contextlib import nullcontext
from typing import NamedTuple, Protocol

import aiohttp
from gidgethub.abc import GitHubAPI
from yarl import URL

from bot.github.account import Account
from bot.github.errors import RefusedError, UnavailableError

log = logging.getLogger(__name__)

API_VERSION = "2022-11-28"  # The next version drops `merge_commit_sha`.
ATTEMPTS = 4
_REDIRECTS = (301, 302, 307, 308)


class Credentials(Protocol):
    async def authorization(self) -> str | None:
        """The Authorization header for a request that is about to be sent."""

    def discard(self) -> bool:
        """Forget what GitHub has just rejected, and say whether something new can be had."""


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


def new_session() -> aiohttp.ClientSession:
    # GitHub itself gives up on a request after ten seconds.
    return aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=30))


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
        repeatable: bool = True,
    ) -> None:
        super().__init__("verdict-triage", base_url=api_url, cache=account.responses)
        self._session = session
        self._credentials = credentials
        self._account = account
        self._paced = paced
        self._repeatable = repeatable

    async def sleep(self, seconds: float) -> None:
        await self._account.sleep(seconds)

    async def _request(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes = b""
    ) -> Response:
        attempt = 0
        while True:
            attempt += 1
            last = attempt == ATTEMPTS
            authorization = await self._credentials.authorization()
            signed = {**headers, "authorization": authorization} if authorization else headers
            try:
                response = await self._send(method, URL(url, encoded=True), signed, body)
            except UnavailableError:
                if last or not self._repeatable:
                    raise
                await self.sleep(2 ** (attempt - 1))
                continue

            if response.status < 300 or response.status == 304:
                return response
            if (wait := _rate_limit_wait(response, attempt)) is not None:
                await self._wait_out(wait, last=last)
            elif not (response.status == 401 and not last and self._credentials.discard()):
                raise _refusal(method, url, response)

    async def _wait_out(self, seconds: float, *, last: bool) -> None:
        if last or seconds > self._account.longest_wait:
            raise UnavailableError(
                f"GitHub's rate limit is used up. Try again in {math.ceil(seconds / 60)} min; "
                "without a token the limit is far lower."
            )
        log.warning("GitHub's rate limit is used up: waiting %.0f s.", seconds)
        await self.sleep(seconds)

    async def _send(
        self, method: str, url: URL, headers: Mapping[str, str], body: bytes
    ) -> Response:
        """Follow redirects for reads alone: a redirected POST becomes a GET and seems to work."""
        for _ in range(ATTEMPTS):
            async with self._account.turn_to_write() if self._paced else nullcontext():
                response = await self._exchange(method, url, headers, body)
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
                headers={**headers, "x-github-api-version": API_VERSION},
                data=body,
                allow_redirects=False,
            ) as answer:
                response = Response(answer.status, answer.headers, await answer.read())
        except (aiohttp.ClientError, TimeoutError) as error:
            raise UnavailableError(
                f"Could not reach {api.origin()} ({type(error).__name__}). "
                "Check the network and VERDICT_GITHUB_API_URL."
            ) from None
        if response.status >= 500:
            raise UnavailableError(
                f"GitHub answered {response.status} to {method} {url.path}. Try again later."
            )
        return response


def _rate_limit_wait(response: Response, attempt: int) -> float | None:
    """How long GitHub wants us to wait, or None if this answer is not about a limit."""
    if response.status not in (403, 429):
        return None
    if (retry_after := response.headers.get("retry-after", "")).isdecimal():
        return float(retry_after)
    reset = response.headers.get("x-ratelimit-reset", "")
    if response.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(float(reset) - time.time(), 0) + 1
    if response.status == 429 or "rate limit" in response.message.lower():
        return 60.0 * attempt
    return None


def _refusal(method: str, url: str, response: Response) -> RefusedError:
    if needed := response.headers.get("x-accepted-github-permissions"):
        remedy = f"Check that the token or App has the permission {needed}."
    elif response.status == 401:
        remedy = "Check GITHUB_TOKEN, or VERDICT_APP_ID and VERDICT_PRIVATE_KEY."
    else:
        remedy = "Check that it still exists and that the token or App has access to it."
    return RefusedError(
        f"GitHub answered {response.status} ({response.message}) to {method} {URL(url).path}. "
        + remedy,
        response.status,
    )
