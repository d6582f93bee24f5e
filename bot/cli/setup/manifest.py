"""What the App asks GitHub for."""

import ipaddress
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from bot.service.links import CALLBACK
from bot.support.errors import VerdictError
from handlers.routing import EVENTS

PERMISSIONS = {"metadata": "read", "issues": "write", "contents": "read", "pull_requests": "read"}
PULL_COMMENT_PERMISSIONS = {"pull_requests": "write"}  # An App works without these.
FIX_PERMISSIONS = {"contents": "write", "pull_requests": "write"}
_LONGEST_NAME = 34


@dataclass(frozen=True)
class AppManifest:
    """Making one checks what the user gave, before anything exists on GitHub."""

    site: str  # GitHub's.
    public_url: str  # Verdict's.
    organization: str | None = None
    fixes: bool = False

    def __post_init__(self) -> None:
        if not re.fullmatch(
            r"https?://[\w.\[\]:-]+(/[\w./~-]*)?", self.public_url, re.ASCII
        ) or not (_host(self.public_url)):
            raise VerdictError(
                f"{self.public_url!r} is not an address that GitHub can call. Give one such as "
                "https://verdict.example.com."
            )
        if _is_local(self.public_url) and not _is_local(self.site):
            raise VerdictError(
                f"GitHub cannot reach {self.public_url}. Give the public address of a proxy or "
                "tunnel that leads to this machine."
            )
        name = self.organization
        if name is not None and not re.fullmatch(r"\w[\w-]{0,38}", name, re.ASCII):
            raise VerdictError(
                f"{name!r} is not an organization's name. Give it as in {self.site}/NAME."
            )

    @property
    def form_url(self) -> str:
        owner = f"/organizations/{self.organization}" if self.organization else ""
        return f"{self.site}{owner}/settings/apps/new"

    @property
    def webhook_url(self) -> str:
        return f"{self.public_url}/webhook"

    @property
    def permissions(self) -> dict[str, str]:
        return PERMISSIONS | PULL_COMMENT_PERMISSIONS | (FIX_PERMISSIONS if self.fixes else {})

    def document(self, redirect_url: str) -> dict[str, Any]:
        # A name must be unique on all of GitHub, whose form lets the user change this one.
        owner = self.organization or _host(self.public_url).removeprefix("verdict.")
        return {
            "name": re.sub(r"\W+", "-", f"verdict-{owner}")[:_LONGEST_NAME].rstrip("-"),
            "description": "Answers a bug report with a reproduced, twice-verified verdict.",
            "url": self.public_url,
            "hook_attributes": {"url": self.webhook_url, "active": True},
            "redirect_url": redirect_url,
            "callback_urls": [f"{self.public_url}{CALLBACK}"],
            "public": False,
            "default_permissions": self.permissions,
            "default_events": list(EVENTS),
        }


def _host(url: str) -> str:
    try:
        parts = urlsplit(url)
        return parts.hostname or "" if parts.port != 0 else ""
    except ValueError:
        return ""


def _is_local(url: str) -> bool:
    try:
        address = ipaddress.ip_address(_host(url))
    except ValueError:
        return _host(url).rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified
