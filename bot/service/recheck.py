"""Asks GitHub whether a repository's reports may still be shown, since a webhook can be lost."""

import asyncio
import uuid
from contextlib import aclosing
from dataclasses import replace
from datetime import datetime

from sqlalchemy import Engine

from bot.github.api.client import Client
from bot.github.api.errors import GoneError
from bot.github.api.models import Issue
from bot.github.read.thread import find_repository
from bot.service.withholding import is_marked_vulnerable, withhold_stored
from bot.store.inbox import Delivery, Inbox
from bot.store.reports import Reports, StoredRepository
from handlers.requests import IndexRequest


async def recheck_visibility(
    client: Client, engine: Engine, known: StoredRepository
) -> StoredRepository | None:
    """Store what GitHub says, and return it. None if the repository can't be found."""
    try:
        found = await find_repository(client, known.full_name, known.repository_id)
    except GoneError:  # To a stranger, a private repository looks the same.
        await asyncio.to_thread(Reports(engine).set_private, known.repository_id, True)
        return None
    home = replace(known, full_name=found.full_name, private=found.private)
    if known.private and not home.private:
        await asyncio.to_thread(_withhold_suspected, engine, home)
    await asyncio.to_thread(Reports(engine).set_private, home.repository_id, home.private)
    return home


async def recheck_marks(client: Client, engine: Engine, home: StoredRepository) -> None:
    """Withhold the report of each issue that has been marked as a vulnerability."""
    reports = Reports(engine)
    if not (since := await asyncio.to_thread(reports.unchecked_since, home.repository_id)):
        return
    # Newest first: an issue that changes meanwhile then pushes no other onto a page already read.
    path = f"/repos/{home.full_name}/issues?state=all&sort=updated&direction=desc"
    until = since
    async with aclosing(client.each(Issue, f"{path}&since={since:%Y-%m-%dT%H:%M:%SZ}")) as changed:
        async for issue in changed:
            until = max(until, issue.updated_at or until)
            await asyncio.to_thread(_withhold_if_marked, engine, home, issue, since)
    await asyncio.to_thread(reports.note_checked, home.repository_id, until)


async def recheck_existence(client: Client, engine: Engine, home: StoredRepository) -> None:
    """Have the report of each deleted or transferred issue dropped.

    No list of changes shows those, so every issue back to the oldest with a report is listed.
    """
    entries = await asyncio.to_thread(Reports(engine).entries, home.repository_id)
    if not (unseen := {entry.number for entry in entries}):
        return
    path = f"/repos/{home.full_name}/issues?state=all&sort=created&direction=desc"
    oldest = min(unseen)
    async with aclosing(client.each(Issue, path)) as listed:
        async for issue in listed:
            unseen.discard(issue.number)
            if not unseen or issue.number < oldest:
                break
    for number in sorted(unseen):  # The worker asks for the issue itself before it drops anything.
        await asyncio.to_thread(_have_reread, engine, home, number)


def _withhold_if_marked(
    engine: Engine, home: StoredRepository, issue: Issue, since: datetime
) -> None:
    if not is_marked_vulnerable(issue):
        return
    reports, where = Reports(engine), (home.repository_id, issue.number)
    posted, in_shadow = (reports.get(*where, shadow=shadow) for shadow in (False, True))
    is_unaware = any(it and not it.report.suspected_vulnerability for it in (posted, in_shadow))
    # A maintainer may have published it before the label came, or only the comment may be left.
    may_show = not (home.private or (posted and posted.withheld))
    if is_unaware or (may_show and issue.updated_at != since):
        _have_reread(engine, home, issue.number)  # First, since nothing would prompt it later.
        withhold_stored(engine, home, issue)


def _withhold_suspected(engine: Engine, home: StoredRepository) -> None:
    """Nothing was withheld while the repository was private."""
    reports = Reports(engine)
    for entry in reports.entries(home.repository_id):
        stored = reports.get(home.repository_id, entry.number, shadow=entry.shadow)
        if stored and stored.report.suspected_vulnerability and not stored.withheld:
            reports.save(home, entry.number, stored.report, shadow=entry.shadow, withheld=True)
            _have_reread(engine, home, entry.number)


def _have_reread(engine: Engine, home: StoredRepository, number: int) -> None:
    """Stand in for the lost webhook, so that a worker looks at the issue and does the rest."""
    if home.installation_id is not None:
        request = IndexRequest(
            installation_id=home.installation_id,
            repository_id=home.repository_id,
            repository=home.full_name,
            number=number,
        )
        Inbox(engine).store([Delivery.of(f"recheck-{uuid.uuid4()}", request)])
