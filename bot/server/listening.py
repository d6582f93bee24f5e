"""Take the deployment's port."""

import os

from aiohttp.web import AppRunner, TCPSite

from bot.config.settings import Settings
from bot.support.errors import VerdictError


async def listen(runner: AppRunner, settings: Settings) -> int:
    """Serve a runner that is set up, and return the port."""
    try:
        await TCPSite(runner, settings.host, settings.port).start()
    except OSError as error:
        # asyncio words a failed bind at length. A failed name look-up has a negative number.
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise VerdictError(
            f"Cannot listen on {settings.host}:{settings.port}: {reason}. "
            "Set PORT or VERDICT_HOST to something else."
        ) from None
    return int(runner.addresses[0][1])
