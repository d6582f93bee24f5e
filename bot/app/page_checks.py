"""At start-up and each hour, makes up for any security label or change to private that was missed.

The web process asks again before it shows a page. This is for the comments, and for exports.
"""

import asyncio
import logging

from sqlalchemy import Engine

from bot.github.api.app import App
from bot.github.api.errors import GitHubError
from bot.service.recheck import recheck_marks, recheck_visibility
from bot.store.reports import Reports

log = logging.getLogger(__name__)


async def recheck_pages(app: App, engine: Engine) -> None:
    for known in await asyncio.to_thread(Reports(engine).repositories):
        if known.installation_id is None:
            continue
        try:
            async with app.client(known.installation_id, known.repository_id) as client:
                if home := await recheck_visibility(client, engine, known):
                    await recheck_marks(client, engine, home)
        except GitHubError as error:
            log.warning("The reports of %s were not checked. %s", known.full_name, error)
