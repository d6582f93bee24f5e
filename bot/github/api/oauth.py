"""Learns who a visitor is, through the App's own OAuth sign-in. Their token is never kept."""

import base64
import hashlib
import logging
from dataclasses import dataclass, field
from typing import Self

import aiohttp
from pydantic import BaseModel, SecretStr
from yarl import URL

from bot.config.settings import Settings
from bot.github.api.client import open_session
from bot.github.api.errors import RefusedError, UnavailableError
from bot.github.api.hosts import site_url, version_header
from bot.github.api.token import token_client

log = logging.getLogger(__name__)


class Visitor(BaseModel, frozen=True):
    id: int
    login: str


class _TokenAnswer(BaseModel):
    """GitHub answers 200 even when it refuses."""

    access_token: SecretStr | None = None
    error: str = "no reason given"


@dataclass(frozen=True)
class OAuth:
    settings: Settings
    client_id: str
    secret: str = field(repr=False)
    callback: str | None  # None leaves it to the first one in the App's settings.

    @classmethod
    def of(cls, settings: Settings, callback: str | None) -> Self | None:
        if not (settings.client_id and settings.client_secret):
            return None
        return cls(
            settings, settings.client_id, settings.client_secret.get_secret_value(), callback
        )

    def authorize_url(self, state: str, verifier: str) -> URL:
        challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest())
        return URL(f"{site_url(self.settings)}/login/oauth/authorize").with_query(
            **self._client,
            state=state,
            code_challenge=challenge.decode().rstrip("="),
            code_challenge_method="S256",
        )

    async def identify(self, code: str, verifier: str) -> Visitor:
        token = await self._exchange(code, verifier)
        try:
            async with token_client(self.settings, token) as client:
                return await client.get(Visitor, "/user")
        finally:
            await self._revoke(token)

    @property
    def _client(self) -> dict[str, str]:
        callback = {"redirect_uri": self.callback} if self.callback else {}
        return {"client_id": self.client_id, **callback}

    async def _exchange(self, code: str, verifier: str) -> str:
        url = f"{site_url(self.settings)}/login/oauth/access_token"
        form = self._client | {
            "client_secret": self.secret,
            "code": code,
            "code_verifier": verifier,
        }
        headers = {"accept": "application/json"}
        try:
            async with (
                open_session(url) as session,
                session.post(url, data=form, headers=headers, allow_redirects=False) as response,
            ):
                response.raise_for_status()
                answer = _TokenAnswer.model_validate_json(await response.read())
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            raise UnavailableError(f"{url} gave no token ({type(error).__name__}).") from None
        if answer.access_token is None:
            raise RefusedError(
                f"GitHub refused a sign-in ({answer.error}). If that goes on, check "
                "VERDICT_CLIENT_ID, VERDICT_CLIENT_SECRET and the App's callback URL."
            )
        return answer.access_token.get_secret_value()

    async def _revoke(self, token: str) -> None:
        api = self.settings.github_api_url
        login = base64.b64encode(f"{self.client_id}:{self.secret}".encode()).decode()
        try:
            async with open_session(api) as session:
                await session.delete(
                    f"{api}/applications/{self.client_id}/token",
                    json={"access_token": token},
                    headers={"authorization": f"Basic {login}", **version_header(api)},
                    allow_redirects=False,
                    raise_for_status=True,
                )
        except (aiohttp.ClientError, TimeoutError) as error:
            log.warning("A visitor's token was dropped unrevoked (%s).", type(error).__name__)
