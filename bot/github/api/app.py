"""Acting as the GitHub App: its key, its JWT and its installation tokens."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from cachetools import LRUCache, TLRUCache, TTLCache
from gidgethub.apps import get_jwt

from bot.config.settings import Settings
from bot.github.api.account import Account, Sleep
from bot.github.api.client import Client, open_client
from bot.github.api.errors import RefusedError, tolerating
from bot.github.api.models import AccessToken, AppProfile
from bot.github.api.transport import Credentials, Fence
from bot.support.errors import VerdictError

_HOUR = 3600
# What a token must have left when it is handed out. One for cloning serves a whole triage.
_SPARE_SECONDS = {"api": 600, "fix": 600, "pull": 600, "clone": 3300}

# What to ask for, best first. Asking for more than an installation has granted fails outright.
_PERMISSIONS = {
    "api": [
        {"issues": "write", "contents": "read", "pull_requests": "read"},
        {"issues": "write", "contents": "read"},
    ],
    "clone": [{"contents": "read"}],
    "pull": [{"pull_requests": "write"}],
    "fix": [{"contents": "write", "pull_requests": "write"}],
}


class _Scope(NamedTuple):
    installation_id: int
    repository_id: int
    purpose: Literal["api", "clone", "pull", "fix"]


class App:
    """One per process. It holds the caches, and checks the App's settings when it is made."""

    def __init__(
        self, settings: Settings, *, sleep: Sleep = asyncio.sleep, longest_wait: float = _HOUR + 60
    ) -> None:
        self._longest_wait = longest_wait
        self._api_url = settings.github_api_url
        self._sleep = sleep
        self._jwt = _Jwt(settings)
        self._login: str | None = None
        self._accounts: LRUCache[int, Account] = LRUCache(maxsize=64)
        self._tokens: TLRUCache[_Scope, AccessToken] = TLRUCache(
            maxsize=1024,
            ttu=lambda scope, token, _: (
                token.expires_at.timestamp() - _SPARE_SECONDS[scope.purpose]
            ),
            timer=time.time,
        )

    async def login(self) -> str:
        """The name that the App's comments appear under."""
        if self._login is None:
            async with self.own_client() as client:
                self._login = f"{(await client.get(AppProfile, '/app')).slug}[bot]"
        return self._login

    def own_client(self) -> AbstractAsyncContextManager[Client]:
        """A client for the App's own pages: its profile, installations and deliveries."""
        return self._client(self._jwt, 0)

    def client(
        self, installation_id: int, repository_id: int, before_write: Fence | None = None
    ) -> AbstractAsyncContextManager[Client]:
        """A client that can read one repository and work on its issues, and do nothing else."""
        token = _InstallationToken(self, _Scope(installation_id, repository_id, "api"))
        return self._client(token, installation_id, before_write)

    def pull_client(
        self, installation_id: int, repository_id: int, before_write: Fence | None = None
    ) -> AbstractAsyncContextManager[Client]:
        """A client that can comment on pull requests. It is refused if the App may not."""
        token = _InstallationToken(self, _Scope(installation_id, repository_id, "pull"))
        return self._client(token, installation_id, before_write)

    async def clone_token(self, installation_id: int, repository_id: int) -> str:
        """A token that can read the code of one repository, and do nothing else."""
        return await self._token(_Scope(installation_id, repository_id, "clone"))

    async def submodule_token(self, installation_id: int, name: str) -> str | None:
        """Like `clone_token`, by OWNER/REPO. None if the installation does not cover it."""
        wanted = {"repositories": [name.partition("/")[2]], "permissions": _PERMISSIONS["clone"][0]}
        with tolerating(422):
            async with self.own_client() as client:
                path = f"/app/installations/{installation_id}/access_tokens"
                return (await client.request(AccessToken, path, wanted)).token.get_secret_value()
        return None

    @asynccontextmanager
    async def fix_client(
        self, installation_id: int, repository_id: int, before_write: Fence | None = None
    ) -> AsyncIterator[Client]:
        """A client that can push to one repository and open a pull request. No token is kept."""
        token = _InstallationToken(self, _Scope(installation_id, repository_id, "fix"))
        try:
            await token.authorization()
        except RefusedError as error:
            raise RefusedError(
                f"{error} A fix needs write access to Contents and Pull requests.", 403
            ) from None
        try:
            async with self._client(token, installation_id, before_write) as client:
                yield client
        finally:
            token.discard()

    def _client(
        self, credentials: Credentials, installation_id: int, before_write: Fence | None = None
    ) -> AbstractAsyncContextManager[Client]:
        if installation_id not in self._accounts:
            self._accounts[installation_id] = Account(
                longest_wait=self._longest_wait, sleep=self._sleep, installation_id=installation_id
            )
        account = self._accounts[installation_id]
        return open_client(self._api_url, credentials, account, before_write)

    async def _token(self, scope: _Scope) -> str:
        token = self._tokens.get(scope)
        if token is None:
            token = self._tokens[scope] = await self._mint(scope, _PERMISSIONS[scope.purpose])
        return token.token.get_secret_value()

    async def _mint(self, scope: _Scope, choices: list[dict[str, str]]) -> AccessToken:
        try:
            async with self.own_client() as client:
                return await client.request(
                    AccessToken,
                    "/app/installations/{id}/access_tokens",
                    {"repository_ids": [scope.repository_id], "permissions": choices[0]},
                    id=scope.installation_id,
                )
        except RefusedError as error:
            if error.status != 422 or len(choices) == 1:
                raise
            return await self._mint(scope, choices[1:])


@dataclass
class _InstallationToken:
    """Looked up for each request, so that it is renewed in the middle of a job too."""

    app: App
    scope: _Scope

    async def authorization(self) -> str:
        return f"Bearer {await self.app._token(self.scope)}"

    def discard(self) -> bool:
        self.app._tokens.pop(self.scope, None)
        return True


class _Jwt:
    def __init__(self, settings: Settings) -> None:
        if not settings.app_id:
            raise VerdictError(
                "VERDICT_APP_ID is not set. Run `verdict setup` to register an App, or set it to "
                "the ID of one that you have."
            )
        self._app_id = settings.app_id
        self._key = _read_private_key(settings)
        self._cache: TTLCache[str, str] = TTLCache(maxsize=1, ttl=5 * 60)
        try:
            self._sign()
        except Exception:  # PyJWT and cryptography raise many kinds for a wrong key.
            raise VerdictError(
                "VERDICT_PRIVATE_KEY is not an unencrypted RSA private key in PEM form. "
                "Generate one on the App's page."
            ) from None

    def _sign(self) -> str:
        token = self._cache.get(self._app_id)
        if token is None:
            token = self._cache[self._app_id] = get_jwt(app_id=self._app_id, private_key=self._key)
        return token

    async def authorization(self) -> str:
        return f"Bearer {self._sign()}"

    def discard(self) -> bool:
        self._cache.clear()
        return False


def _read_private_key(settings: Settings) -> bytes:
    if settings.private_key is None:
        raise VerdictError(
            "VERDICT_PRIVATE_KEY is not set. Set it to the App's PEM file, or to that file's text."
        )
    value = settings.private_key.get_secret_value()
    if "-----BEGIN" in value:
        # Many hosts take only one line for a variable.
        return value.replace("\\n", "\n").encode()
    try:
        return Path(value).expanduser().read_bytes()
    except (OSError, RuntimeError):
        # The value stays out of the message: it may be a key that was pasted wrongly.
        raise VerdictError(
            "VERDICT_PRIVATE_KEY is neither PEM text nor the path of a readable file. Correct it."
        ) from None
