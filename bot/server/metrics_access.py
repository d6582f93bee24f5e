"""Who may read `/metrics`: whoever has the token.

Loopback is no exception, since a proxy on this machine can't be told from a local caller.
"""

import hmac

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.config.settings import Settings

_REFUSAL = "Set VERDICT_METRICS_TOKEN, and send it as `Authorization: Bearer TOKEN`.\n"


class MetricsAccess:
    def __init__(self, settings: Settings) -> None:
        self._token = settings.metrics_token and settings.metrics_token.get_secret_value().strip()

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path == "/metrics" and not self._allows(request):
            return web.Response(status=401, text=_REFUSAL, headers={"WWW-Authenticate": "Bearer"})
        return await handler(request)

    def _allows(self, request: web.Request) -> bool:
        if not self._token:
            return False
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        tokens = (token.encode(errors="replace") for token in (given, self._token))
        return scheme.lower() == "bearer" and hmac.compare_digest(*tokens)
