"""Typed requests to GitHub. Paths are URI templates, and every failure is a `GitHubError`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import aiohttp
from gidgethub import GitHubException, QueryError
from pydantic import BaseModel

from bot.github.account import PAGE_SIZE, Account
from bot.github.errors import RefusedError, UnavailableError
from bot.github.hosts import graphql_url
from bot.github.transport import Credentials, Transport

Model = TypeVar("Model", bound=BaseModel)
Json = Mapping[str, Any]


class Client:
    def __init__(
        self,
        session: aiohttp.ClientSession,
        api_url: str,
        credentials: Credentials,
        account: Account,
    ) -> None:
        self.credentials = credentials
        self.sleep = account.sleep
        self._graphql_url = graphql_url(api_url)
        transport = partial(Transport, session, api_url, credentials, account)
        self._reads = transport()
        self._writes = transport(paced=True)
        self._single_writes = transport(paced=True, repeatable=False)

    async def get(self, model: type[Model], path: str, **values: str | int) -> Model:
        with _readable_answer():
            return model.model_validate(await self._reads.getitem(path, values))

    async def pages(self, model: type[Model], path: str, **values: str | int) -> list[Model]:
        """Every item of every page."""
        with _readable_answer():
            joiner = "&" if "{?" in path else "?"
            items = self._reads.getiter(f"{path}{joiner}per_page={PAGE_SIZE}", values)
            return [model.model_validate(item) async for item in items]

    async def query(self, model: type[Model], query: str, **variables: Any) -> Model:
        """Read through GraphQL."""
        # GitHub answers an anonymous query as if a rate limit had been reached.
        if await self.credentials.authorization() is None:
            raise RefusedError("GitHub's GraphQL API needs a token. Set GITHUB_TOKEN.")
        with _readable_answer():
            data = await self._reads.graphql(query, endpoint=self._graphql_url, **variables)
            return model.model_validate(data)

    async def request(
        self, model: type[Model], path: str, data: Json, **values: str | int
    ) -> Model:
        """A POST that makes no content, and so need not wait its turn."""
        with _readable_answer():
            return model.model_validate(await self._reads.post(path, values, data=data))

    async def create(self, model: type[Model], path: str, data: Json, **values: str | int) -> Model:
        """A POST that must not happen twice. After `UnavailableError`, look before trying again."""
        with _readable_answer():
            return model.model_validate(await self._single_writes.post(path, values, data=data))

    async def post(self, path: str, data: Json, **values: str | int) -> None:
        """A POST that does no harm if it is repeated."""
        with _readable_answer():
            await self._writes.post(path, values, data=data)

    async def patch(self, path: str, data: Json, **values: str | int) -> None:
        with _readable_answer():
            await self._writes.patch(path, values, data=data)

    async def delete(self, path: str, **values: str | int) -> None:
        with _readable_answer():
            await self._writes.delete(path, values)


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
