"""Start and stop the web server, the worker, or both."""

import asyncio
import logging
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, AsyncExitStack
from functools import partial

from aiohttp.web import AppRunner
from sqlalchemy import Engine

from bot.config.scrub import Scrubber
from bot.config.settings import Settings
from bot.queue.chores import Chore, repeating
from bot.server.listening import listen
from bot.server.routes import create_app
from bot.store.database import connected, describe
from bot.store.metrics import Totals
from bot.support import logs
from bot.support.errors import VerdictError

log = logging.getLogger(__name__)

Working = Callable[[Engine], AbstractContextManager[object]]

_STOP_SECONDS = 24  # Hosts commonly kill a process 30 s after SIGTERM.
_ANSWER_SECONDS = 9  # For the requests in hand. aiohttp may wait twice as long.
_SAVE_SECONDS = 5


def serve(settings: Settings, *, web: bool, worker: bool) -> None:
    """Run until SIGTERM or SIGINT. Each role asks only for the settings that it uses."""
    logs.configure(Scrubber.for_log(settings).text)
    secret = _webhook_secret(settings) if web else None
    working = _worker(settings) if worker else None
    with connected(settings) as engine:
        saving = Chore("save the metrics", Totals(engine).save, _SAVE_SECONDS)
        with repeating(saving):
            asyncio.run(_run(settings, engine, secret, working))
        with logs.Outage(log, saving.task):
            saving.do()
    log.info("Stopped.")


def _webhook_secret(settings: Settings) -> str:
    secret = settings.webhook_secret.get_secret_value() if settings.webhook_secret else ""
    if not secret.strip():
        raise VerdictError(
            "VERDICT_WEBHOOK_SECRET is not set, so anyone could send events. "
            "Run `verdict setup`, or set it to the webhook secret on the App's page."
        )
    return secret


def _worker(settings: Settings) -> Working:
    """The imports are here so that a web process never loads the queue or the pipeline."""
    from bot.github.api.app import App

    App(settings)  # It checks the key.

    from bot.app.worker import working

    return partial(working, settings)


async def _run(
    settings: Settings, engine: Engine, secret: str | None, working: Working | None
) -> None:
    loop, stopping = asyncio.get_running_loop(), threading.Event()
    asked_to_stop: asyncio.Future[None] = loop.create_future()

    def stop() -> None:
        if not stopping.is_set():
            log.info("Stopping within %d s. Nothing that is stored will be lost.", _STOP_SECONDS)
            stopping.set()
            asked_to_stop.set_result(None)
            deadline = threading.Timer(_STOP_SECONDS, _exit_now)
            deadline.daemon = True
            deadline.start()

    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop)

    ending = [asked_to_stop]
    async with AsyncExitStack() as stack:
        # The port is taken first, so that a second copy fails before it has started any job.
        if secret:
            await _listen(secret, settings, engine, stack)
        log.info("The database is %s.", describe(engine))
        if working:
            thread = ThreadPoolExecutor(1, "worker")
            ending.append(loop.run_in_executor(thread, _work, working(engine), stopping))
        else:
            log.info("Deliveries wait there until `verdict worker` takes them.")
        await asyncio.wait(ending, return_when=asyncio.FIRST_COMPLETED)
    await ending[-1]  # The worker drains while the server does.


def _work(working: AbstractContextManager[object], stopping: threading.Event) -> None:
    """On a thread with no event loop, so that dbos makes its own and no job holds up a webhook."""
    with working:
        stopping.wait()


def _exit_now() -> None:
    """Every write is built to survive a kill, so leaving a stuck call behind loses nothing."""
    log.warning("Stopped without waiting for a call that did not return.")
    os._exit(0)


async def _listen(secret: str, settings: Settings, engine: Engine, stack: AsyncExitStack) -> None:
    app = create_app(secret, settings, engine)
    runner = AppRunner(app, access_log=None, shutdown_timeout=_ANSWER_SECONDS)
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    port = await listen(runner, settings)
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    log.info("Listening on http://%s:%d/webhook", host, port)
    if settings.public_url:
        log.info("Report pages are at %s/reports/", settings.public_url)
