"""Where a comment finds the stored screenshots."""

import asyncio

from bot.github.api.models import Repository
from bot.service.access import IssueAccess
from bot.service.links import page_url
from bot.store.captures import IssueCaptures
from report_formats.screenshots import UNHOSTED, PictureAddresses


async def hosting_of(
    access: IssueAccess, home: Repository, number: int, pull: int = 0
) -> PictureAddresses:
    """For a report that has a page. The trace is left out, since it expires and a comment stays."""
    if not (page := page_url(access.settings, home.id, number, private=home.private)):
        return UNHOSTED
    kept = await asyncio.to_thread(IssueCaptures(access.engine, home.id, number).addresses, pull)
    addresses = {path: page + kept[path] for path in kept if path.endswith(".png")}
    return PictureAddresses(addresses, needs_sign_in=home.private)
