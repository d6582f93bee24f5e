"""`POST /webhook` and `GET /healthz`."""

import logging
import re

from aiohttp import web
from gidgethub import BadRequest, ValidationFailure
from gidgethub.sansio import Event

from bot.jobs.inbox import Inbox
from handlers.routing import route

log = logging.getLogger(__name__)

_SECRET = web.AppKey("secret", str)
_INBOX = web.AppKey("inbox", Inbox)

_LARGEST_PAYLOAD = 25 * 1024 * 1024  # GitHub's own limit.
_SIGNATURE = re.compile(r"sha256=[0-9a-f]{64}")
_DELIVERY_ID = re.compile(r"[!-~]{1,100}")


def create_app(secret: str, inbox: Inbox) -> web.Application:
    app = web.Application(client_max_size=_LARGEST_PAYLOAD)
    app[_SECRET] = secret
    app[_INBOX] = inbox
    app.add_routes([web.post("/webhook", _webhook), web.get("/healthz", _health)])
    return app


async def _health(_request: web.Request) -> web.Response:
    return web.Response(text="ok\n")


async def _webhook(request: web.Request) -> web.Response:
    event = await _verified_event(request)
    try:
        work = route(event.event, event.data)
    except ValueError:
        raise web.HTTPBadRequest(text="The payload is not what GitHub sends.\n") from None
    if work is None:
        return web.Response(text="Ignored.\n")

    # GitHub never sends a delivery again by itself, so it is stored before it is acknowledged.
    try:
        await request.app[_INBOX].store(event.delivery_id, work)
    except Exception:
        log.exception("%s: could not store delivery %s.", work, event.delivery_id)
        raise web.HTTPServiceUnavailable(text="Not stored. Redeliver it later.\n") from None
    log.info("%s: stored delivery %s.", work, event.delivery_id)
    return web.Response(status=202, text="Stored.\n")


async def _verified_event(request: web.Request) -> Event:
    # gidgethub would accept SHA-1 too, and fails on a signature that is not ASCII.
    if not _SIGNATURE.fullmatch(request.headers.get("X-Hub-Signature-256", "")):
        raise web.HTTPUnauthorized(text="X-Hub-Signature-256 is missing or malformed.\n")
    try:
        event = Event.from_http(request.headers, await request.read(), secret=request.app[_SECRET])
    except ValidationFailure:
        raise web.HTTPUnauthorized(
            text="The signature is wrong. Check that the App has VERDICT_WEBHOOK_SECRET.\n"
        ) from None
    except (BadRequest, LookupError, RecursionError, web.RequestPayloadError):
        raise web.HTTPBadRequest(
            text="Expected JSON, with X-GitHub-Event and X-GitHub-Delivery headers.\n"
        ) from None
    if not _DELIVERY_ID.fullmatch(event.delivery_id):
        raise web.HTTPBadRequest(text="X-GitHub-Delivery is malformed.\n")
    return event
