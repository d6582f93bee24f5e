"""Who may read `/metrics`: whoever has the token or, if none is set, is on this machine."""

import hmac
import ipaddress
import re

from aiohttp import HttpVersion11, web
from aiohttp.typedefs import Handler
from yarl import URL

from bot.config.settings import Settings

_PROXY_HEADER = re.compile(r"forwarded|via|x-forwarded-.+|x-real-ip", re.IGNORECASE)
_REFUSAL = "Set VERDICT_METRICS_TOKEN, and send it as `Authorization: Bearer TOKEN`.\n"


class MetricsAccess:
    def __init__(self, settings: Settings) -> None:
        self._token = settings.metrics_token and settings.metrics_token.get_secret_value().strip()
        self._github_is_here = _is_loopback(URL(settings.github_api_url).host)
        self._trusts_loopback = True

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path == "/metrics" and not self._allows(request):
            return web.Response(status=401, text=_REFUSAL, headers={"WWW-Authenticate": "Bearer"})
        answer = await handler(request)
        if request.path == "/webhook" and answer.status < 300 and self._shows_a_proxy(request):
            self._trusts_loopback = False
        return answer

    def _allows(self, request: web.Request) -> bool:
        if not self._token:
            return self._trusts_loopback and _looks_local(request)
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        tokens = (token.encode(errors="replace") for token in (given, self._token))
        return scheme.lower() == "bearer" and hmac.compare_digest(*tokens)

    def _shows_a_proxy(self, delivery: web.Request) -> bool:
        """If GitHub's own requests look local, they pass a proxy that leaves no mark."""
        is_githubs = delivery.headers.get("User-Agent", "").startswith("GitHub-Hookshot/")
        return is_githubs and not self._github_is_here and _looks_local(delivery)


def _looks_local(request: web.Request) -> bool:
    """A proxy on this machine connects from loopback too.

    It gives itself away by a header, by the public host's name, or by HTTP/1.0, as nginx does.
    """
    host = re.sub(r":\d+$", "", request.host).strip("[]")
    is_marked = any(map(_PROXY_HEADER.fullmatch, request.headers))
    is_direct = request.version >= HttpVersion11 and not is_marked
    return is_direct and _is_loopback(request.remote) and _is_loopback(host)


def _is_loopback(host: str | None) -> bool:
    try:
        return ipaddress.ip_address((host or "").removeprefix("::ffff:")).is_loopback
    except ValueError:
        return host == "localhost"
