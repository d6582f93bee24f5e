"""Everything that the web process answers."""

import logging

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler
from sqlalchemy import Engine
from sqlalchemy.exc import SQLAlchemyError

from bot.config.settings import Settings
from bot.server.bodies import Bodies
from bot.server.metrics_access import MetricsAccess
from bot.server.monitoring import add_monitoring
from bot.server.pages.routes import add_pages
from bot.server.storing import Storer
from bot.server.webhook import Webhook
from bot.store.inbox import Inbox
from bot.support import logs

log = logging.getLogger(__name__)


def create_app(secret: str, settings: Settings, engine: Engine) -> web.Application:
    app = web.Application(
        middlewares=[_unavailable_without_database, MetricsAccess(settings).guard],
        # A small body could inflate to any size before its signature was checked.
        handler_args={"auto_decompress": False, "read_bufsize": 16 * 1024},
    )
    webhook = Webhook(Bodies(secret, settings.data_dir), Storer(Inbox(engine)))
    app.add_routes([web.post("/webhook", webhook.receive), web.get("/healthz", _health)])
    add_monitoring(app, engine, settings.data_dir)
    add_pages(app, settings, engine)
    logging.getLogger("aiohttp.server").addFilter(_is_our_fault)
    return app


async def _health(_request: web.Request) -> web.Response:
    return web.Response(text="ok\n")


@web.middleware
async def _unavailable_without_database(
    request: web.Request, handler: Handler
) -> web.StreamResponse:
    try:
        return await handler(request)
    except SQLAlchemyError as error:
        log.error("Cannot read the database: %s", logs.cause(error))
        return web.Response(status=503, text="The database is out of reach. Try again later.\n")


def _is_our_fault(record: logging.LogRecord) -> bool:
    """aiohttp logs a traceback, with the sender's bytes, for whatever is not HTTP."""
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, HttpProcessingError | web.RequestPayloadError)
