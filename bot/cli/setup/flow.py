"""The two pages that a browser visits, before and after GitHub's form.

They are served on the port of `verdict serve`. So the browser can be on any machine, and reaching
them shows that the proxy in front of the webhook works.
"""

import asyncio
import json
import secrets
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files

from aiohttp import web
from jinja2 import Environment, StrictUndefined

from bot.cli.setup.credentials import KeptAsideError, check_room
from bot.cli.setup.manifest import AppManifest
from bot.cli.setup.registration import NewApp, Registration
from bot.config.settings import Settings
from bot.server.listening import listen
from bot.support.errors import VerdictError

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "strict-origin",
}


async def register(settings: Settings, manifest: AppManifest, say: Callable[[str], None]) -> None:
    """Serve the pages until the App's credentials are stored."""
    check_room(settings)
    pages = _SetupPages(manifest, Registration(settings), say)
    server = web.Application()
    server.add_routes([web.get("/setup", pages.start), web.get("/setup/done", pages.finish)])
    runner = web.AppRunner(server, access_log=None, shutdown_timeout=5)
    await runner.setup()
    try:
        port = await listen(runner, settings)
        say(
            "Open this link in a browser, on any machine, and keep it to yourself:\n\n"
            f"  {manifest.public_url}/setup?state={pages.state}\n\n"
            f"If that address does not lead to port {port} here yet, use this one. Over SSH, "
            f"connect with\n`ssh -L {port}:localhost:{port}` first.\n\n"
            f"  http://localhost:{port}/setup?state={pages.state}&direct=1\n\n"
            "Waiting. Ctrl-C stops."
        )
        app = await pages.outcome
    finally:
        await runner.cleanup()
    say(
        f"\nRegistered {app.slug}. Its credentials are in {settings.credentials_file}, which only "
        "this user can read.\n\nNext:\n"
        "  1. Start it as this user:            verdict serve\n"
        f"  2. Install it on your repositories:  {app.install_url}\n"
        "  3. Check everything:                 verdict doctor\n"
        "  4. Open a bug report, or comment /triage on one."
    )


class _SetupPages:
    def __init__(
        self, manifest: AppManifest, registration: Registration, say: Callable[[str], None]
    ) -> None:
        self.state = secrets.token_urlsafe(24)
        self.outcome: asyncio.Future[NewApp] = asyncio.get_running_loop().create_future()
        self._manifest = manifest
        self._registration = registration
        self._say = say
        self._finishing = asyncio.Lock()
        text = files("bot.cli.setup").joinpath("page.html.jinja").read_text()
        self._template = Environment(autoescape=True, undefined=StrictUndefined).from_string(text)

    async def start(self, request: web.Request) -> web.Response:
        if refusal := self._refusal(request):
            return refusal
        # A proxy may rewrite the Host header, so it counts only where there is none.
        here = f"http://{request.host}" if "direct" in request.query else self._manifest.public_url
        document = json.dumps(self._manifest.document(f"{here}/setup/done"))
        return self._page(200, manifest=self._manifest, document=document, state=self.state)

    async def finish(self, request: web.Request) -> web.Response:
        if refusal := self._refusal(request):
            return refusal
        if not (code := request.query.get("code")):
            return self._page(400, problem="GitHub sent no code. Open the first link again.")
        async with self._finishing:
            try:
                app = await self._registration.complete(code)
            except KeptAsideError as error:
                with suppress(asyncio.InvalidStateError):
                    self.outcome.set_exception(error)
                return self._page(409, problem=str(error))
            except VerdictError as error:
                self._say(str(error))
                return self._page(424, problem=str(error), again=True)
        with suppress(asyncio.InvalidStateError):
            self.outcome.set_result(app)
        return self._page(200, app=app)

    def _refusal(self, request: web.Request) -> web.Response | None:
        given = request.query.get("state", "").encode(errors="replace")
        if secrets.compare_digest(given, self.state.encode()):
            return None
        return self._page(403, problem="Open the link that `verdict setup` printed last.")

    def _page(self, status: int, **values: object) -> web.Response:
        html = self._template.render(values)
        return web.Response(status=status, text=html, content_type="text/html", headers=_HEADERS)
