"""What GitHub says about the App's registration, for `verdict doctor`."""

from collections.abc import Mapping
from contextlib import aclosing
from dataclasses import dataclass

from pydantic import BaseModel

from bot.config.settings import Settings
from bot.github.account import Account
from bot.github.app import App
from bot.github.client import Client
from bot.github.deliveries import PATH, Attempt
from bot.github.errors import RefusedError
from bot.github.transport import FixedToken, new_session


class Grants(BaseModel):
    html_url: str
    permissions: dict[str, str]
    events: list[str]

    def lacking(self, needed: Mapping[str, str]) -> dict[str, str]:
        granted = {"metadata": "read"} | self.permissions
        return {n: level for n, level in needed.items() if granted.get(n) not in (level, "write")}


class Profile(Grants):
    slug: str


class Owner(BaseModel):
    login: str = "an enterprise"


class Installation(Grants):
    account: Owner | None = None
    suspended_at: str | None = None


class _Hook(BaseModel):
    url: str = ""


class _Anything(BaseModel):
    pass


@dataclass(frozen=True)
class Standing:
    profile: Profile
    installations: list[Installation]
    webhook_url: str
    latest: Attempt | None


async def read_standing(settings: Settings) -> Standing:
    async with App(settings, longest_wait=0).own_client() as client:
        profile = await client.get(Profile, "/app")
        installations = await client.pages(Installation, "/app/installations")
        try:
            hook = await client.get(_Hook, "/app/hook/config")
            async with aclosing(client.each(Attempt, PATH)) as attempts:
                # GitHub pings a new App, before anything is there to answer.
                latest = await anext((one async for one in attempts if one.event != "ping"), None)
        except RefusedError as error:
            if error.status != 404:  # The webhook is turned off.
                raise
            hook, latest = _Hook(), None
    return Standing(profile, installations, hook.url, latest)


async def try_token(settings: Settings, token: str) -> None:
    async with new_session() as session:
        account = Account(longest_wait=0)
        client = Client(session, settings.github_api_url, FixedToken(token.strip()), account)
        try:
            await client.get(_Anything, "/rate_limit")  # The one page for every kind of token.
        except RefusedError as error:
            if error.status != 404:  # An Enterprise Server with no limits.
                raise
