"""`GET /reports/...`. Pages share a process with the webhook, and must never hold it up."""

import asyncio
import gzip
import logging
from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePosixPath
from urllib.parse import quote

from aiohttp import web
from sqlalchemy import Engine
from sqlalchemy.exc import SQLAlchemyError

from bot.config.settings import Settings
from bot.github.api.errors import GitHubError
from bot.github.api.oauth import OAuth, Visitor
from bot.server.pages.access import PageAccess
from bot.server.pages.answers import HEADERS, notice, redirect
from bot.server.pages.sign_in import SIGN_IN, SIGN_OUT, SignIn
from bot.service.links import CALLBACK, ROOT
from bot.store.reports import Reports, StoredRepository
from bot.support.errors import VerdictError
from report_formats.document import Link

log = logging.getLogger(__name__)

_MOST_WAITING = 32
_TYPES = {".html": "text/html", ".json": "application/json"}
_TRACES_AT_ONCE = 2  # Each is in memory until its reader has it all.
_TRACE_SECONDS = 300
_CAPTURE_HEADERS = {
    # GitHub's image proxy and the caches before it each obey another of these words.
    ".png": {"Content-Type": "image/png", "Cache-Control": "private, no-cache, no-store"},
    ".zip": {"Content-Type": "application/zip", "Content-Disposition": "attachment"},
}
_MISSING = "There is no report here."


def add_pages(app: web.Application, settings: Settings, engine: Engine) -> None:
    """Serve the stored reports below `/reports/`."""
    oauth = OAuth.of(settings, settings.public_url and settings.public_url + CALLBACK)
    if sign_in := (SignIn(oauth) if oauth else None):
        app.router.add_get(ROOT + SIGN_IN, sign_in.start)
        app.router.add_get(CALLBACK, sign_in.finish)
        app.router.add_get(ROOT + SIGN_OUT, sign_in.leave)
    elif settings.private_pages:
        log.warning(
            "Private pages are served only to those who sign in. For that, set VERDICT_CLIENT_ID "
            "and VERDICT_CLIENT_SECRET."
        )
    pages = _ReportPages(Reports(engine), PageAccess(settings, engine), sign_in)
    app.add_routes([web.get(ROOT.rstrip("/"), _add_slash), web.get(ROOT + "{path:.*}", pages.get)])
    app.on_cleanup.append(pages.close)


async def _add_slash(request: web.Request) -> web.Response:
    """Relative, like every link, so that a proxy may put the pages below a path of its own."""
    raise web.HTTPMovedPermanently(f"{request.path.rpartition('/')[2]}/")


class _ReportPages:
    def __init__(self, reports: Reports, access: PageAccess, sign_in: SignIn | None) -> None:
        self._reports, self._access, self._sign_in = reports, access, sign_in
        self._thread = ThreadPoolExecutor(1, "pages")
        self._room = asyncio.Semaphore(_MOST_WAITING)
        self._downloads = asyncio.Semaphore(_TRACES_AT_ONCE)

    async def get(self, request: web.Request) -> web.Response:
        path = request.match_info["path"]
        if path.rpartition("/")[2].isdecimal():
            return await _add_slash(request)
        is_trace = path.endswith(".zip")
        if self._room.locked() or (is_trace and self._downloads.locked()):
            return notice(503, "Too many pages were asked for at once. Try again.")
        try:
            async with self._room:
                return await (self._download if is_trace else self._answer)(request, path)
        except (SQLAlchemyError, VerdictError) as error:
            log.warning("Could not show a report. %s", getattr(error, "orig", error))
            return notice(503, "The reports can't be read just now. Try again later.")

    async def close(self, _app: web.Application) -> None:
        self._access.close()
        self._thread.shutdown(wait=False, cancel_futures=True)

    async def _download(self, request: web.Request, path: str) -> web.Response:
        async with self._downloads:
            answer = await self._answer(request, path)
            try:
                async with asyncio.timeout(_TRACE_SECONDS):
                    await answer.prepare(request)
                    await answer.write_eof()
            except (TimeoutError, ConnectionError):
                if request.transport:
                    request.transport.abort()
        return answer

    async def _answer(self, request: web.Request, path: str) -> web.Response:
        loop = asyncio.get_running_loop()
        visitor = self._sign_in.visitor(request) if self._sign_in else None
        folder, is_inside, _ = path.partition("/")
        known = await loop.run_in_executor(self._thread, self._reports.repositories)
        shown = await self._allowed(
            [it for it in known if not is_inside or str(it.repository_id) == folder], visitor
        )
        if is_inside and not shown:  # What is private can't be told from what isn't there.
            if visitor or not self._sign_in:
                return notice(404, _MISSING)
            return redirect(f"{'../' * path.count('/')}{SIGN_IN}?next={quote(path)}")
        if len(shown) == 1:  # A list of several repositories names no issue.
            await self._access.withhold_marked(shown[0])
        account = None
        if self._sign_in:
            here, label = (
                (SIGN_OUT, f"Sign out {visitor.login}") if visitor else (SIGN_IN, "Sign in")
            )
            account = Link(label, "../" * path.count("/") + here)
        ids = {it.repository_id for it in shown}
        compress = "gzip" in request.headers.get("Accept-Encoding", "")
        return await loop.run_in_executor(self._thread, self._render, path, ids, account, compress)

    async def _allowed(
        self, known: list[StoredRepository], visitor: Visitor | None
    ) -> list[StoredRepository]:
        """Those with pages that the visitor may see. One that GitHub is silent on is left out."""
        counts = await asyncio.get_running_loop().run_in_executor(
            self._thread, self._reports.counts
        )
        # Only an installation lets the App ask who can read a repository.
        served = [it for it in known if it.installation_id and it.repository_id in counts]
        asked = (self._access.allows(each, visitor) for each in served)
        answers = dict(
            zip(served, await asyncio.gather(*asked, return_exceptions=True), strict=True)
        )
        shown = [each for each, answer in answers.items() if answer is True]
        for each, answer in answers.items():
            is_missed = not shown and (visitor or not each.private)
            if isinstance(answer, BaseException) and (
                is_missed or not isinstance(answer, GitHubError)
            ):
                raise answer
        return shown

    def _render(
        self, path: str, ids: set[int], account: Link | None, compress: bool
    ) -> web.Response:
        # A web process that is asked for no page never loads Jinja or Pygments.
        from bot.server.pages.site import INDEX, ReportSite
        from report_formats import html, index

        if not path or path.endswith("/"):
            path += INDEX
        site = ReportSite(self._reports, private_pages=True, only=ids, account=account)
        if (content := site.file(path)) is None:
            return notice(404, _MISSING)
        suffix = PurePosixPath(path).suffix
        if isinstance(content, bytes):
            return web.Response(body=content, headers=HEADERS | _CAPTURE_HEADERS[suffix])
        headers, body = dict(HEADERS), content.encode(errors="replace")
        if path.endswith(INDEX):
            policy = index.policy() if path.count("/") < 2 else html.policy()
            headers["Content-Security-Policy"] = f"{policy}; frame-ancestors 'none'"
        if compress:
            headers["Content-Encoding"], body = "gzip", gzip.compress(body, 4)
        kind = _TYPES.get(suffix, "text/plain")
        return web.Response(body=body, content_type=kind, charset="utf-8", headers=headers)
