"""Start and stop the web server, the worker, or both."""

import asyncio
import logging
import os
import signal
from contextlib import AsyncExitStack, ExitStack, closing

from aiohttp.web import Application, AppRunner, TCPSite

from bot import logs
from bot.errors import VerdictError
from bot.github.app import App
from bot.jobs.database import prepare_database
from bot.jobs.inbox import Inbox
from bot.scrub import Scrubber
from bot.server.routes import create_app
from bot.settings import Settings

log = logging.getLogger(__name__)


def serve(settings: Settings, *, web: bool, worker: bool) -> None:
    """Run until SIGTERM or SIGINT. Each role asks only for the settings that it uses."""
    logs.configure(Scrubber.for_settings(settings).text)
    secret = _webhook_secret(settings) if web else None
    app = App(settings) if worker else None
    database_url = prepare_database(settings)

    with ExitStack() as stack:
        loop = stack.enter_context(asyncio.Runner())
        stopping = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.get_loop().add_signal_handler(number, stopping.set)

        # The port is taken first, so that a second copy fails before it has started any job.
        listening = AsyncExitStack()
        if secret:
            inbox = stack.enter_context(closing(Inbox(database_url)))
            stack.callback(lambda: loop.run(listening.aclose()))
            loop.run(_listen(create_app(secret, inbox), settings, listening))
        if app:
            # Imported here so that a web process never loads the pipeline.
            from bot.jobs.worker import working

            stack.enter_context(working(settings, app, database_url))

        loop.run(stopping.wait())
        log.info("Stopping. Unfinished jobs resume at the next start.")
        loop.run(listening.aclose())


def _webhook_secret(settings: Settings) -> str:
    secret = settings.webhook_secret.get_secret_value() if settings.webhook_secret else ""
    if not secret.strip():
        raise VerdictError(
            "VERDICT_WEBHOOK_SECRET is not set, so anyone could send events. "
            "Set it to the webhook secret on the App's page."
        )
    return secret


async def _listen(app: Application, settings: Settings, stack: AsyncExitStack) -> None:
    runner = AppRunner(app, access_log=None, shutdown_timeout=10)
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    try:
        await TCPSite(runner, settings.host, settings.port).start()
    except OSError as error:
        # asyncio words a failed bind at length. A failed name look-up has a negative number.
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise VerdictError(
            f"Cannot listen on {settings.host}:{settings.port}: {reason}. "
            "Set PORT or VERDICT_HOST to something else."
        ) from None
    log.info("Listening on http://%s:%d/webhook", *runner.addresses[0][:2])
