"""Acts on each stored delivery at once, so that a command is answered while its issue is busy."""

import asyncio
import logging
from dataclasses import dataclass

from bot.app.admission import admit
from bot.app.context import IssueContext, Services
from bot.github.api.errors import GoneError
from bot.github.read.merged_pull import linked_issues
from bot.github.read.thread import Thread, find_repository
from bot.queue.jobs import JobQueue
from bot.service.publishing import retract
from bot.service.tracker import update_index
from bot.service.withholding import is_marked_vulnerable, withhold_stored
from bot.store.removals import purge
from bot.store.reports import Reports, StoredRepository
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
        match request:
            case RemovalRequest():
                await asyncio.to_thread(
                    purge,
                    engine,
                    request.installation_id,
                    request.repository_ids,
                    request.uninstalled,
                )
            case VisibilityRequest():
                await self._note_visibility(request)
            case _ if not self.services.serves(request.repository):
                log.info("The account is not in VERDICT_ALLOWED_ACCOUNTS.")
            case TriageRequest():
                await self._admit(request, delivery)
            case MergeRequest():
                await self._follow_merge(request, delivery)

    async def index(self, request: Request, delivery: str) -> None:
        """A step of its own, so that no triage waits for it or fails with it."""
        changed = isinstance(request, IndexRequest) or (
            isinstance(request, TriageRequest) and request.cause in _CHANGES_TEXT_OR_STATE
        )
        if not (changed and isinstance(request, Numbered)):
            return
        if not self.services.serves(request.repository):
            return
        app, engine = self.services.app, self.services.engine
        name, repository_id, number = request.repository, request.repository_id, request.number
        async with app.client(request.installation_id, repository_id) as client:
            thread = await update_index(client, engine, repository_id, name, number)
        if thread:
            await self._withhold_if_marked(request, thread, delivery)
        elif isinstance(request, IndexRequest):
            log.info("The issue is gone, so its jobs and report are dropped.")
            await asyncio.to_thread(JobQueue(engine).cancel_issue, repository_id, number)
            await asyncio.to_thread(Reports(engine).forget, repository_id, number)

    async def _withhold_if_marked(self, request: Numbered, thread: Thread, key: str) -> None:
        if not is_marked_vulnerable(thread.issue):
            return
        found = thread.repository
        home = StoredRepository(found.id, request.installation_id, found.full_name, found.private)
        await asyncio.to_thread(withhold_stored, self.services.engine, home, thread.issue)
        place = TriageRequest(**request.model_dump(include=set(Numbered.model_fields)))
        await retract(IssueContext(self.services, place, key))

    async def _admit(self, request: TriageRequest, key: str) -> None:
        try:
            await admit(IssueContext(self.services, request, key))
        except GoneError as error:
            log.info("%s", error)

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
            await self._admit(TriageRequest(**fields, cause=Cause.MERGE), f"{delivery}+{number}")

    async def _note_visibility(self, request: VisibilityRequest) -> None:
        """Private until GitHub says otherwise: the event may be late, and GitHub may be down."""
        reports, repository_id = Reports(self.services.engine), request.repository_id
        # It has no row yet if its first job is still running.
        hidden = StoredRepository(repository_id, request.installation_id, request.repository, True)
        await asyncio.to_thread(reports.remember, hidden)
        async with self.services.app.client(request.installation_id, repository_id) as client:
            repository = await find_repository(client, request.repository, repository_id)
        await asyncio.to_thread(reports.set_private, repository_id, repository.private)
