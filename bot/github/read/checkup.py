"""What GitHub says about the App's registration, for `verdict doctor`."""

from collections.abc import Mapping
from contextlib import aclosing
from dataclasses import dataclass

from pydantic import AliasPath, BaseModel, Field, RootModel

from bot.config.settings import Settings
from bot.github.api.app import App
from bot.github.api.errors import tolerating
from bot.github.api.models import DeliveryAttempt
from bot.github.api.token import token_client


class Grants(BaseModel):
    html_url: str
    permissions: dict[str, str]
    events: list[str]

    def lacking(self, needed: Mapping[str, str]) -> dict[str, str]:
        granted = {"metadata": "read"} | self.permissions
        return {n: level for n, level in needed.items() if granted.get(n) not in (level, "write")}


class Profile(Grants):
    slug: str


class AppInstallation(Grants):
    owner: str = Field("an enterprise", validation_alias=AliasPath("account", "login"))
    suspended_at: str | None = None


class _Hook(BaseModel):
    url: str = ""


@dataclass(frozen=True)
class AppStanding:
    profile: Profile
    installations: list[AppInstallation]
    webhook_url: str
    latest: DeliveryAttempt | None


async def read_standing(settings: Settings) -> AppStanding:
    async with App(settings, longest_wait=0).own_client() as client:
        profile = await client.get(Profile, "/app")
        installations = await client.pages(AppInstallation, "/app/installations")
        url, latest = "", None
        with tolerating(404):  # The webhook is turned off.
            url = (await client.get(_Hook, "/app/hook/config")).url
            async with aclosing(client.each(DeliveryAttempt, "/app/hook/deliveries")) as attempts:
                # GitHub pings a new App, before anything is there to answer.
                latest = await anext((one async for one in attempts if one.event != "ping"), None)
    return AppStanding(profile, installations, url, latest)


async def try_token(settings: Settings, token: str) -> None:
    async with token_client(settings, token.strip()) as client:
        with tolerating(404):  # An Enterprise Server with no limits.
            await client.get(RootModel[object], "/rate_limit")  # Every kind of token may ask.
