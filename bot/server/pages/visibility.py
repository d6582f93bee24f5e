"""Before an export, ask GitHub what may still be shown, since no webhook may have said."""

from collections.abc import Callable
from contextlib import closing
from functools import partial

from sqlalchemy import Engine

from bot.config.settings import Settings
from bot.github.api.client import Client
from bot.github.api.errors import GitHubError
from bot.github.api.token import TokenSession
from bot.service.recheck import recheck_marks, recheck_visibility
from bot.store.reports import Reports, StoredRepository


def recheck_for_export(engine: Engine, settings: Settings, warn: Callable[[str], None]) -> int:
    """Store what GitHub says, and return how many repositories are left out as private."""
    reports = Reports(engine)
    with closing(TokenSession(settings)) as github:
        try:
            for repository in reports.repositories():
                github.call(partial(_recheck, engine, repository))
        except GitHubError as error:
            warn(f"Going by what could be shown when last seen. {error}")
    hidden = [it for it in reports.repositories() if it.private and not settings.private_pages]
    for repository in hidden:
        warn(
            f"Left out {repository.full_name}, which is private or gone. "
            "VERDICT_PRIVATE_PAGES=true exports such reports too."
        )
    return len(hidden)


async def _recheck(engine: Engine, known: StoredRepository, client: Client) -> None:
    if home := await recheck_visibility(client, engine, known):
        await recheck_marks(client, engine, home)
