"""Acts on each stored delivery at once, so that a command is answered while its issue is busy."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from bot.app.admission import admit
from bot.app.context import IssueContext, Services
from bot.github.api.errors import GoneError
from bot.github.read.merged_pull import linked_issues
from bot.github.read.thread import Thread, find_repository
from bot.queue.jobs import JobQueue
from bot.service.amending import amend
from bot.service.recheck import recheck_visibility
from bot.service.retracting import retract
from bot.service.tracker import update_index
from bot.service.withholding import is_marked_vulnerable, withhold_stored
from bot.store.removals import purge, was_uninstalled
from bot.store.reports import Reports, StoredRepository
from bot.store.scores import Scores
from handlers.requests import (
    Cause,
    IndexRequest,
    MergeRequest,
    Numbered,
    RemovalRequest,
    Request,
    TriageRequest,
    VisibilityRequest,
)

log = logging.getLogger(__name__)

_CHANGES_TEXT_OR_STATE = (Cause.OPENED, Cause.REOPENED, Cause.EDIT)


@dataclass(frozen=True)
class Intake:
    services: Services

    async def take(self, request: Request, delivery: str) -> None:
        engine = self.services.engine
        if await asyncio.to_thread(was_uninstalled, engine, request.installation_id):
            return
        with _unless_gone():
            match request:
                case RemovalRequest():
                    removed = request.installation_id, request.repository_ids, request.uninstalled
                    await asyncio.to_thread(purge, engine, *removed)
                case VisibilityRequest():
                    await self._note_visibility(request)
                case _ if not self.services.serves(request.repository):
                    log.info("The account is not in VERDICT_ALLOWED_ACCOUNTS.")
                case TriageRequest():
                    await admit(IssueContext(self.services, request, delivery))
                case MergeRequest():
                    await self._follow_merge(request, delivery)

    async def index(self, request: Request, delivery: str) -> None:
        """A step of its own, so that no triage waits for it or fails with it.

        Any event is a reason to look whether the repository's pages may still be shown.
        """
        app, engine = self.services.app, self.services.engine
        if not (isinstance(request, Numbered) and self.services.serves(request.repository)):
            return
        if await asyncio.to_thread(was_uninstalled, engine, request.installation_id):
            return
        name, repository_id, number = request.repository, request.repository_id, request.number
        known = await asyncio.to_thread(Reports(engine).repository, repository_id)
        changed = isinstance(request, IndexRequest) or (
            isinstance(request, TriageRequest) and request.cause in _CHANGES_TEXT_OR_STATE
        )
        if not (changed or (known and known.installation_id)):
            return
        async with app.client(request.installation_id, repository_id) as client:
            if known and isinstance(request, MergeRequest):
                await recheck_visibility(client, engine, known)
                return
            thread = await update_index(client, engine, repository_id, name, number)
        if thread:
            with _unless_gone():
                await self._review_report(request, thread, f"{delivery}/index")
        elif isinstance(request, IndexRequest):
            log.info("The issue is gone, so its jobs and report are dropped.")
            await asyncio.to_thread(JobQueue(engine).cancel_issue, repository_id, number)
            await asyncio.to_thread(Reports(engine).forget, repository_id, number)

    async def _review_report(self, request: Numbered, thread: Thread, key: str) -> None:
        engine, found = self.services.engine, thread.repository
        if found.private:
            await asyncio.to_thread(Reports(engine).set_private, found.id, True)
        place = TriageRequest(**request.model_dump(include=set(Numbered.model_fields)))
        context = IssueContext(self.services, place, key)
        if is_marked_vulnerable(thread.issue):
            home = StoredRepository(
                found.id, request.installation_id, found.full_name, found.private
            )
            await asyncio.to_thread(withhold_stored, engine, home, thread.issue)
            await retract(context)
        has_verdict = await asyncio.to_thread(Scores(engine, found.id).verdicts, request.number)
        if has_verdict and _may_bring_a_ruling(request, thread):
            await amend(context)

    async def _follow_merge(self, merge: MergeRequest, delivery: str) -> None:
        entries = await asyncio.to_thread(
            Reports(self.services.engine).entries, merge.repository_id
        )
        shown = {each.number for each in entries if each.verdict and each.verdict.shows_behaviour}
        if not shown:
            return
        async with self.services.app.client(merge.installation_id, merge.repository_id) as client:
            repository = await find_repository(client, merge.repository, merge.repository_id)
            linked = await linked_issues(client, repository, merge.number)
        for number in filter(shown.__contains__, linked):
            fields = merge.model_dump(exclude={"kind", "sender"}) | {"number": number}
            request = TriageRequest(**fields, cause=Cause.MERGE, pull=merge.number)
            with _unless_gone():
                await admit(IssueContext(self.services, request, f"{delivery}+{number}"))

    async def _note_visibility(self, request: VisibilityRequest) -> None:
        """Private until GitHub says otherwise: the event may be late, and GitHub may be down."""
        reports, repository_id = Reports(self.services.engine), request.repository_id
        # It has no row yet if its first job is still running.
        hidden = StoredRepository(repository_id, request.installation_id, request.repository, True)
        await asyncio.to_thread(reports.remember, hidden)
        async with self.services.app.client(request.installation_id, repository_id) as client:
            await recheck_visibility(client, self.services.engine, hidden)


def _may_bring_a_ruling(request: Numbered, thread: Thread) -> bool:
    """Verdict's own labels come back as a bot's events. A command has been answered already."""
    if isinstance(request, IndexRequest):
        return not request.by_bot or thread.issue.state == "closed"
    return isinstance(request, TriageRequest) and request.cause in (Cause.DECISION, Cause.REOPENED)


@contextmanager
def _unless_gone() -> Iterator[None]:
    try:
        yield
    except GoneError as error:
        log.info("%s", error)
