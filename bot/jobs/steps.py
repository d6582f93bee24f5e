"""The steps of a job. Any of them may run twice, and what they return is stored: never a token."""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from bot import artifacts
from bot.errors import VerdictError
from bot.github import publishing
from bot.github.app import App
from bot.github.draft_pull import DraftPull, may_have_pull
from bot.github.errors import GoneError
from bot.github.models import Repository
from bot.github.permissions import permission_of
from bot.github.proposal import Proposal
from bot.github.reading import read_snapshot
from bot.github.thread import Thread, find_thread, origin_of
from bot.scrub import Scrubber
from bot.settings import Settings
from bot.triage.pipeline import Outcome, triage
from bot.triage.snapshot import IssueSnapshot
from handlers.requests import Action, TriageRequest
from report_formats.model import Report, Verdict

log = logging.getLogger(__name__)

Json = dict[str, Any]


class _Reading(BaseModel):
    issue: IssueSnapshot
    repository: Repository
    # Read before anything is written, so that a repeated write still knows what it replaces.
    earlier_verdict: Verdict | None
    fix_commanded: bool  # Someone with write access said `/triage fix`.


def report_folder(data_dir: Path, repository_id: int, number: int) -> Path:
    """Where an issue's latest report is kept."""
    return data_dir / "reports" / str(repository_id) / str(number)


@dataclass(frozen=True)
class Steps:
    settings: Settings
    app: App

    async def admit(self, request: TriageRequest) -> bool:
        """Check a command here, where a slow GitHub delays no webhook and loses no event."""
        if request.command is None:
            return True
        async with self._thread(request) as thread:
            if not (await permission_of(thread, request.sender)).can_triage:
                log.info("%s: %s has no triage rights.", request, request.sender)
                return False
            await publishing.acknowledge(thread, request.command.comment_id)
        return True

    async def read(self, request: TriageRequest) -> Json | None:
        """Return None if there is no longer anything to triage."""
        try:
            async with self._thread(request) as thread:
                if thread.issue.state == "closed" and request.command is None:
                    log.info("%s: closed before its turn came.", request)
                    return None
                reading = _Reading(
                    issue=await read_snapshot(thread),
                    repository=thread.repository,
                    earlier_verdict=await publishing.earlier_verdict(
                        thread, await self.app.login()
                    ),
                    fix_commanded=await _is_fix_commanded(request, thread),
                )
        except GoneError as error:
            log.info("%s", error)
            return None
        return reading.model_dump(mode="json")

    async def investigate(self, request: TriageRequest, stored_reading: Json) -> Json:
        reading = _Reading.model_validate(stored_reading)
        token = await self.app.clone_token(request.installation_id, request.repository_id)
        loop, stop = asyncio.get_running_loop(), threading.Event()
        early_posts: list[Future[None]] = []

        def on_verdict(outcome: Outcome) -> None:
            post = self._publish_early(request, reading, outcome, token)
            early_posts.append(asyncio.run_coroutine_threadsafe(post, loop))

        try:
            outcome = await asyncio.to_thread(
                triage,
                reading.issue,
                origin_of(reading.repository, self.settings, token),
                self.settings,
                progress=lambda stage: log.info("%s: %s", request, stage),
                on_verdict=on_verdict,
                stop=stop,
                fix=reading.fix_commanded,
            )
            for post in early_posts:
                await asyncio.wrap_future(post)  # Or it could overwrite the whole report.
        finally:
            stop.set()  # Cancelling this task would leave the thread, and its sandbox, running.
            for post in early_posts:
                post.cancel()
        proposal = await self._keep(request, reading, outcome, token)
        return proposal.model_dump(mode="json")

    async def _publish_early(
        self, request: TriageRequest, reading: _Reading, outcome: Outcome, token: str
    ) -> None:
        """The verdict need not wait for a bisection. The whole report later edits this comment."""
        try:
            kept = await self._keep(request, reading, outcome, token)
            # With no files, since the step that opens a pull request comes later.
            report = await self._propose(request, reading, Proposal(report=kept.report))
            await self.publish(request, report.model_dump(mode="json"))
        except VerdictError as error:
            log.warning("%s: the verdict will wait for the whole report. %s", request, error)

    async def _keep(
        self, request: TriageRequest, reading: _Reading, outcome: Outcome, token: str
    ) -> Proposal:
        """Write the outcome's files, and return what of it may be stored in the queue."""
        report = publishing.superseding(outcome.report, reading.earlier_verdict)
        scrubber = Scrubber.for_settings(self.settings, secrets=[token])
        proposal = Proposal.screened(report, outcome.draft, scrubber)
        if request.command and request.command.action is Action.FIX and proposal.is_unanswered:
            proposal = proposal.declined(
                "the verdict is not REPRODUCED"
                if reading.fix_commanded
                else "`/triage fix` needs write access to the repository"
            )
        await asyncio.to_thread(
            artifacts.write, replace(outcome, report=proposal.report), self._folder(request)
        )
        return proposal

    async def propose(self, request: TriageRequest, stored_reading: Json, stored: Json) -> Json:
        """Open the draft pull request, if there is one, and return the report."""
        proposal = Proposal.model_validate(stored)
        report = await self._propose(request, _Reading.model_validate(stored_reading), proposal)
        if report != proposal.report:
            await asyncio.to_thread(_rewrite, report, self._folder(request))
        return report.model_dump(mode="json")

    async def _propose(
        self, request: TriageRequest, reading: _Reading, proposal: Proposal
    ) -> Report:
        if not may_have_pull(proposal):
            return proposal.report
        writer = partial(self.app.fix_client, request.installation_id, request.repository_id)
        async with self._thread(request) as thread:
            pull = DraftPull(thread, await self.app.login(), writer, reading.fix_commanded)
            return await pull.propose(proposal)

    async def publish(self, request: TriageRequest, stored_report: Json) -> None:
        report = Report.model_validate(stored_report)
        asked = request.command is not None
        if not (asked or publishing.worth_posting_unasked(report)):
            log.info("%s: nothing worth posting.", request)
            return
        async with self._thread(request) as thread:
            url = await publishing.publish(thread, await self.app.login(), report, asked=asked)
        log.info("%s: posted %s", request, url)

    async def publish_failure(self, request: TriageRequest) -> None:
        async with self._thread(request) as thread:
            await publishing.publish_failure(thread, await self.app.login())

    def _folder(self, request: TriageRequest) -> Path:
        return report_folder(self.settings.data_dir, request.repository_id, request.number)

    @asynccontextmanager
    async def _thread(self, request: TriageRequest) -> AsyncIterator[Thread]:
        async with self.app.client(request.installation_id, request.repository_id) as client:
            yield await find_thread(
                client, request.repository, request.number, repository_id=request.repository_id
            )


async def _is_fix_commanded(request: TriageRequest, thread: Thread) -> bool:
    if request.command is None or request.command.action is not Action.FIX:
        return False
    return (await permission_of(thread, request.sender)).can_write


def _rewrite(report: Report, folder: Path) -> None:
    """The logs are too large for the queue, so they are read back from beside the report."""
    logs = {str(file.relative_to(folder)): file.read_text() for file in folder.glob("logs/*")}
    artifacts.write(Outcome(report, logs), folder)
