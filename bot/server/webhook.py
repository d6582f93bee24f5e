"""`POST /webhook`."""

import asyncio
import logging
import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote_to_bytes

from aiohttp import web
from pydantic_core import from_json

from bot.server.bodies import Bodies, Body, too_large
from bot.server.storing import Storer
from bot.store.inbox import Delivery
from bot.support import logs, metrics
from handlers.requests import Request
from handlers.routing import route

log = logging.getLogger(__name__)

_DELIVERY_ID = re.compile(r"[!-~]{1,100}")
_FORM = "application/x-www-form-urlencoded"
_QUICK_TO_PARSE = 32 * 1024
# Parsed, a value takes up to 50 times the bytes that it was sent in. A usual event has about 400.
_MOST_VALUES = 300_000


class Webhook:
    def __init__(self, bodies: Bodies, storer: Storer) -> None:
        self._bodies = bodies
        self._storer = storer
        self._parser = ThreadPoolExecutor(1, "parser")  # So one large body is in memory at a time.

    async def receive(self, request: web.Request) -> web.Response:
        delivery_id = request.headers.get("X-GitHub-Delivery", "")
        if not _DELIVERY_ID.fullmatch(delivery_id):
            delivery_id = ""
        with logs.bound(delivery=delivery_id or None):
            try:
                answer = await self._answer(request, delivery_id)
            except web.HTTPException as refusal:
                # Raised on, it would keep this request's frames until the collector next ran.
                answer = web.Response(status=refusal.status, text=refusal.text)
                refusal.__traceback__ = refusal.__context__ = None
                if delivery_id:  # Without one it is a scanner's, and not worth a line.
                    log.warning("Answered %d. %s", answer.status, (answer.text or "").strip())
        metrics.webhook_answered(answer.status)
        return answer

    async def _answer(self, request: web.Request, delivery_id: str) -> web.Response:
        async with self._bodies.verified(request) as body:
            work = await self._work(request, body, delivery_id)
        if work is None:
            return web.Response(text="Ignored.\n")

        # GitHub never sends a delivery again by itself, so it is stored before it is acknowledged.
        try:
            await self._storer.store(Delivery.of(delivery_id, work))
        except Exception as error:
            log.error("%s: could not store the delivery: %s", work, logs.cause(error))
            return web.Response(status=503, text="Not stored. Redeliver it later.\n")
        log.info("%s: stored the delivery.", work)
        return web.Response(status=202, text="Stored.\n")

    async def _work(self, request: web.Request, body: Body, delivery_id: str) -> Request | None:
        event, kind = request.headers.get("X-GitHub-Event"), request.content_type
        if not (event and delivery_id and kind in ("application/json", _FORM)):
            raise web.HTTPBadRequest(
                text="Expected JSON, with X-GitHub-Event and X-GitHub-Delivery headers.\n"
            )
        if body.size <= _QUICK_TO_PARSE:
            work = _read(event, kind, body)
        else:
            loop = asyncio.get_running_loop()
            work = await loop.run_in_executor(self._parser, _read, event, kind, body)
        if isinstance(work, web.HTTPException):
            raise work
        return work


def _read(event: str, kind: str, body: Body) -> Request | web.HTTPException | None:
    """A refusal is returned and not raised, since a traceback would hold on to the payload."""
    text = _form_payload(body.read()) if kind == _FORM else body.read()
    if len(text) > _MOST_VALUES and sum(map(text.count, b",[{")) > _MOST_VALUES:
        return too_large()
    try:
        # Unlike json.loads, this limits the depth and needs no decoded copy of the whole.
        return route(event, from_json(text, allow_inf_nan=False, cache_strings="keys"))
    except Exception as error:
        if not isinstance(error, ValueError):
            log.exception("A handler failed on a payload.")
        return web.HTTPBadRequest(text="The payload is not what GitHub sends.\n")


def _form_payload(form: bytes) -> bytes:
    """Decoded in pieces, since urllib makes an object of every escape."""
    field = re.search(rb"(?:^|&)payload=([^&]*)", form)
    if not field:
        return b""
    pieces = re.compile(rb".{1,8192}[^%]{0,2}", re.DOTALL).finditer(form, *field.span(1))
    return b"".join(unquote_to_bytes(piece[0].replace(b"+", b" ")) for piece in pieces)
