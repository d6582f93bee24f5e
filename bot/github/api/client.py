"""Typed requests to GitHub. Paths are URI templates, and every failure is a `GitHubError`."""

from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from typing import Any, TypeVar
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from gidgethub import GitHubException, QueryError
from pydantic import BaseModel, ValidationError
from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from bot.github.api.account import PAGE_SIZE, Account
from bot.github.api.errors import RefusedError, UnavailableError
from bot.github.api.hosts import graphql_url
from bot.github.api.transport import ATTEMPTS, Credentials, Fence, Transport

Model = TypeVar("Model", bound=BaseModel)
Result = TypeVar("Result")
Json = Mapping[str, Any]

_TIMEOUT = aiohttp.ClientTimeout(total=30)  # GitHub itself gives up on a request after ten seconds.


class Client:
    def __init__(
        self,
        session: aiohttp.ClientSession,
        api_url: str,
        credentials: Credentials,
        account: Account,
        before_write: Fence | None = None,
    ) -> None:
        self.credentials = credentials
        self._sleep = account.sleep
        self._graphql_url = graphql_url(api_url)
        transport = partial(Transport, session, api_url, credentials, account)
        self._reads = transport()
        self._listings = transport(cached=False)
        self._writes = transport(paced=True, fence=before_write)
        self._single_writes = transport(paced=True, fence=before_write, repeatable=False)

    async def get(self, model: type[Model], path: str, **values: str | int) -> Model:
        with _readable_answer():
            return model.model_validate(await self._reads.getitem(path, values))

    async def download(self, path: str, media_type: str) -> bytes:
        """For what is not JSON. This `path` is no template."""
        return await self._listings.download(path, media_type)

    async def pages(self, model: type[Model], path: str, **values: str | int) -> list[Model]:
        """Every item of every page."""
        return [item async for item in _items(self._reads, model, path, values)]

    def each(
        self, model: type[Model], path: str, **values: str | int
    ) -> AsyncGenerator[Model, None]:
        """For long lists: a page is fetched when it is reached, and none is cached."""
        return _items(self._listings, model, path, values)

    async def query(self, model: type[Model], query: str, **variables: Any) -> Model:
        """Read through GraphQL. What came beside an error counts, if it fits the model."""
        return (await self.query_in_part(model, query, **variables))[0]

    async def query_in_part(
        self, model: type[Model], query: str, **variables: Any
    ) -> tuple[Model, bool]:
        """Also say whether the answer is whole. GraphQL puts null wherever it met an error."""
        # GitHub answers an anonymous query as if a rate limit had been reached.
        if await self.credentials.authorization() is None:
            raise RefusedError("GitHub's GraphQL API needs a token. Set GITHUB_TOKEN.")
        with _readable_answer():
            try:
                data = await self._reads.graphql(query, endpoint=self._graphql_url, **variables)
            except QueryError as error:
                with suppress(ValidationError):
                    return model.model_validate(error.response.get("data")), False
                raise
            return model.model_validate(data), True

    async def request(
        self, model: type[Model], path: str, data: Json, **values: str | int
    ) -> Model:
        """A POST that makes no content, and so need not wait its turn."""
        with _readable_answer():
            return model.model_validate(await self._reads.post(path, values, data=data))

    async def create(
        self, model: type[Model], path: str, data: Json | None, **values: str | int
    ) -> Model:
        """A POST that must not happen twice. After `UnavailableError`, look before trying again."""
        with _readable_answer():
            answer = await self._single_writes.post(
                path, values, data=b"" if data is None else data
            )
            return model.model_validate(answer)

    async def persist(self, look_and_create: Callable[[], Awaitable[Result]]) -> Result:
        """Repeat work that calls `create`, after a pause in which a slow write can show up."""
        retrying = AsyncRetrying(
            sleep=self._sleep,
            retry=retry_if_exception_type(UnavailableError),
            stop=stop_after_attempt(ATTEMPTS),
            wait=wait_exponential(multiplier=2),
            reraise=True,
        )
        return await retrying(look_and_create)

    async def post(self, path: str, data: Json, **values: str | int) -> None:
        """A POST that does no harm if it is repeated."""
        with _readable_answer():
            await self._writes.post(path, values, data=data)

    async def patch(self, path: str, data: Json, **values: str | int) -> None:
        with _readable_answer():
            await self._writes.patch(path, values, data=data)

    async def update(self, model: type[Model], path: str, data: Json, **values: str | int) -> Model:
        """A PATCH whose answer matters: GitHub silently drops some changes."""
        with _readable_answer():
            return model.model_validate(await self._writes.patch(path, values, data=data))

    async def delete(self, path: str, **values: str | int) -> None:
        with _readable_answer():
            await self._writes.delete(path, values)


def open_session(url: str) -> aiohttp.ClientSession:
    """For requests to this server, through the proxy that the environment names for it.

    aiohttp's `trust_env` would also sign them with whatever ~/.netrc holds.
    """
    server = urlsplit(url)
    proxy = None if proxy_bypass(server.netloc) else getproxies().get(server.scheme)
    if proxy and "://" not in proxy:
        proxy = f"http://{proxy}"
    return aiohttp.ClientSession(timeout=_TIMEOUT, proxy=proxy)


@asynccontextmanager
async def open_client(
    api_url: str, credentials: Credentials, account: Account, before_write: Fence | None = None
) -> AsyncIterator[Client]:
    async with open_session(api_url) as session:
        yield Client(session, api_url, credentials, account, before_write)


async def _items(
    transport: Transport, model: type[Model], path: str, values: dict[str, str | int]
) -> AsyncGenerator[Model, None]:
    joiner = "&" if "?" in path else "?"
    with _readable_answer():
        async for item in transport.getiter(f"{path}{joiner}per_page={PAGE_SIZE}", values):
            yield model.model_validate(item)


@contextmanager
def _readable_answer() -> Iterator[None]:
    try:
        yield
    except QueryError as error:
        raise RefusedError(f"GitHub refused a GraphQL query: {error}") from None
    except (GitHubException, ValueError, TypeError, LookupError):
        # The cause is dropped because it quotes the answer, which can hold a token.
        raise UnavailableError(
            "The answer was not what GitHub's API sends. Check VERDICT_GITHUB_API_URL."
        ) from None
