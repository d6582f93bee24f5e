"""`GET /reports/...`. Pages share a process with the webhook, and must never hold it up."""

import asyncio
import gzip
import logging
from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePosixPath

from aiohttp import web
from sqlalchemy import Engine
from sqlalchemy.exc import SQLAlchemyError

from bot.config.settings import Settings
from bot.service.links import ROOT
from bot.support.errors import VerdictError

log = logging.getLogger(__name__)

_MOST_WAITING = 32
_TYPES = {".html": "text/html", ".json": "application/json"}
_HEADERS = {
    "Cache-Control": "no-store",  # A repository can turn private.
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}


def add_pages(app: web.Application, settings: Settings, engine: Engine) -> None:
    """Serve the stored reports below `/reports/`."""
    pages = _ReportPages(settings, engine)
    app.add_routes([web.get(ROOT.rstrip("/"), _add_slash), web.get(ROOT + "{path:.*}", pages.get)])
    app.on_cleanup.append(pages.close)


async def _add_slash(request: web.Request) -> web.Response:
    """Relative, like every link, so that a proxy may put the pages below a path of its own."""
    raise web.HTTPMovedPermanently(f"{request.path.rpartition('/')[2]}/")


class _ReportPages:
    def __init__(self, settings: Settings, engine: Engine) -> None:
        self._settings = settings
        self._engine = engine
        self._thread = ThreadPoolExecutor(1, "pages")
        self._room = asyncio.Semaphore(_MOST_WAITING)

    async def get(self, request: web.Request) -> web.Response:
        path = request.match_info["path"]
        if path.rpartition("/")[2].isdecimal():
            return await _add_slash(request)
        if self._room.locked():
            return _notice(503, "Too many pages were asked for at once. Try again.")
        compress = "gzip" in request.headers.get("Accept-Encoding", "")
        try:
            async with self._room:
                loop = asyncio.get_running_loop()
                return await loop.run_in_executor(self._thread, self._respond, path, compress)
        except (SQLAlchemyError, VerdictError) as error:
            log.warning("Could not read a report. %s", getattr(error, "orig", error))
            return _notice(503, "The reports can't be read just now. Try again later.")

    async def close(self, _app: web.Application) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _respond(self, path: str, compress: bool) -> web.Response:
        # A web process that is asked for no page never loads Jinja or Pygments.
        from bot.server.pages.site import INDEX, ReportSite
        from bot.store.reports import Reports
        from report_formats import index, theme

        if not path or path.endswith("/"):
            path += INDEX
        site = ReportSite(Reports(self._engine), self._settings.private_pages, installed_only=True)
        if (text := site.file(path)) is None:
            return _notice(404, "There is no report here.")
        headers, body = dict(_HEADERS), text.encode(errors="replace")
        if path.endswith(INDEX):
            policy = index.policy() if path.count("/") < 2 else theme.policy()
            headers["Content-Security-Policy"] = f"{policy}; frame-ancestors 'none'"
        if compress:
            headers["Content-Encoding"], body = "gzip", gzip.compress(body, 4)
        kind = _TYPES.get(PurePosixPath(path).suffix, "text/plain")
        return web.Response(body=body, content_type=kind, charset="utf-8", headers=headers)


def _notice(status: int, text: str) -> web.Response:
    return web.Response(status=status, text=f"{text}\n", headers=_HEADERS)
