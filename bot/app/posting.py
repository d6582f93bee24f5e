"""Puts a job's findings on the issue, as the issue and its repository stand by then."""

import asyncio
import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace

from pydantic import BaseModel

from bot.app import notices
from bot.app.admission import is_out_of_bounds
from bot.app.preparation import Plan, cap_topic, text_digest
from bot.app.visit import Visit, read_options
from bot.config.options import Mode
from bot.github import publishing
from bot.github.draft_pull import DraftPull, may_have_pull
from bot.github.errors import GoneError
from bot.github.proposal import Proposal
from bot.github.ratings import publish_ratings
from bot.github.thread import Thread
from bot.issue.sensitivity import suspects_vulnerability
from bot.service.links import page_url
from bot.store.model_work import ModelWork
from bot.store.reports import Reports, StoredRepository
from report_formats.model import Report

log = logging.getLogger(__name__)

_UNPOSTED = "unposted"  # Stands for the digest of the text until the job has ended.


class Findings(BaseModel):
    proposal: Proposal
    shadow: bool = False
    changes_nothing: bool = False  # A merge left the earlier report standing.

    def with_report(self, report: Report, files: dict[str, str] | None = None) -> "Findings":
        return self.model_copy(update={"proposal": Proposal(report=report, files=files or {})})


@dataclass(frozen=True)
class Posting:
    visit: Visit
    plan: Plan

    async def store(self, findings: Findings, logs: Mapping[str, str] | None = None) -> None:
        if findings.changes_nothing:
            return
        request, home, report = self.visit.request, self.plan.repository, findings.proposal.report
        await asyncio.to_thread(
            Reports(self.visit.services.engine).save,
            StoredRepository(home.id, request.installation_id, home.full_name, home.private),
            request.number,
            report,
            logs,
            shadow=findings.shadow,
            withheld=publishing.is_withheld(report, private=home.private, asked=self.plan.asked),
            run=self.visit.run,
        )
        await asyncio.to_thread(self.visit.conversation.note_triaged, _UNPOSTED)

    async def _guarded(self, thread: Thread, findings: Findings) -> Findings:
        """Maintainers may label a vulnerability only after the run has read the issue."""
        report, labels = findings.proposal.report, tuple(each.name for each in thread.issue.labels)
        if report.suspected_vulnerability or labels == self.plan.issue.labels:
            return findings
        if not suspects_vulnerability(self.plan.issue.model_copy(update={"labels": labels})):
            return findings
        report = report.model_copy(update={"suspected_vulnerability": True})
        findings = findings.with_report(report, findings.proposal.files)
        await self.store(findings)
        return findings

    async def propose(self, findings: Findings) -> Findings:
        """Open the draft pull request, if there is one, and put its link in the report."""
        visit = self.visit
        if findings.shadow or findings.changes_nothing or not may_have_pull(findings.proposal):
            return findings
        async with visit.thread() as thread:
            if await self._reason_for_silence(thread):
                return findings
            findings = await self._guarded(thread, findings)
            pull = DraftPull(
                thread, await visit.services.app.login(), visit.fix_client, self.plan.fix
            )
            proposed = findings.with_report(await pull.propose(findings.proposal))
        await self.store(proposed)
        return proposed

    async def publish_early(self, findings: Findings) -> None:
        """The verdict need not wait for a bisection. The whole report later edits this comment."""
        # With no files, since the step that opens a pull request comes later.
        findings = await self.propose(findings.with_report(findings.proposal.report))
        if not findings.shadow:
            async with self.visit.thread() as thread:
                findings = await self._guarded(thread, findings)
                if not await self._reason_for_silence(thread):
                    await self._post(thread, findings, notices.working("bisecting"))

    async def publish(self, findings: Findings) -> None:
        visit, engine = self.visit, self.visit.services.engine
        if not self.plan.shadow:
            async with visit.thread() as thread:
                findings = await self._guarded(thread, findings)
                reason = (
                    "shadow mode" if findings.shadow else await self._reason_for_silence(thread)
                )
                if reason or not await self._post(thread, findings):
                    log.info("Nothing is posted: %s.", reason or "there is nothing to say")
                    await visit.clear_progress(thread)
                if not (reason or findings.changes_nothing):
                    login, names = (
                        await visit.services.app.login(),
                        self.plan.config.labels.for_ratings(),
                    )
                    await publish_ratings(thread, login, findings.proposal.report, engine, names)
        if not findings.changes_nothing:
            digest = text_digest(self.plan.issue, shadow=findings.shadow)
            await asyncio.to_thread(visit.conversation.note_triaged, digest)
        await asyncio.to_thread(ModelWork(engine, visit.request.repository_id, visit.key).forget)

    async def _reason_for_silence(self, thread: Thread) -> str | None:
        """The triage took minutes, and any of this may have happened since it began."""
        request = self.visit.request
        if is_out_of_bounds(request, thread):
            return "the issue was closed or locked"
        options = await read_options(thread)
        if options.shadow:
            return "shadow mode"
        if request.command is None and (options.mistake or options.config.mode is Mode.COMMANDS):
            return "verdict.yml no longer allows automatic runs"
        return None

    def _was_edited(self, thread: Thread) -> bool:
        read = self.plan.issue
        return (thread.issue.title, thread.issue.body or "") != (read.title, read.body)

    async def _post(self, thread: Thread, findings: Findings, progress: str = "") -> bool:
        visit, plan, report = self.visit, self.plan, findings.proposal.report
        if findings.changes_nothing:
            text = notices.merged(report)
            await visit.edit(
                thread, lambda now: replace(now, progress="", notice=text if now.report else "")
            )
            return True
        if not (
            visit.request.command or plan.has_report or publishing.worth_posting_unasked(report)
        ):
            return False
        home, settings = thread.repository, visit.services.settings
        notice = await self._notice(thread)
        async with visit.turn():
            url = await publishing.publish(
                thread,
                await visit.services.app.login(),
                report,
                asked=plan.asked,
                labels=plan.config.labels,
                page_url=page_url(settings, home.id, thread.issue.number, private=home.private),
                progress=progress,
                notice=notice,
            )
        log.info("Posted %s", url)
        return True

    async def _notice(self, thread: Thread) -> str:
        if self._was_edited(thread):
            return notices.EDITED
        if scope := self.plan.grant.short_of:
            first = await self.visit.allow(cap_topic("spend", scope, self.visit), daily=True)
            if first or self.plan.asked:
                return notices.spend_capped(scope)
        command = self.visit.request.command
        return notices.HINT_UNUSED if command and command.hint and not self.plan.grant.usd else ""


async def give_up(visit: Visit, *, failed: bool) -> None:
    """Take the place of the progress line. Unasked, a failure is told once a day at most."""
    request = visit.request
    try:
        async with visit.thread() as thread:
            options = await read_options(thread)
            quiet = options.shadow or options.mistake or is_out_of_bounds(request, thread)
            speak = (
                failed
                and not quiet
                and (request.command or await visit.allow("failure", daily=True))
            )
            text = "" if options.shadow else notices.FAILED if failed else notices.CANCELLED
            await visit.edit(
                thread,
                lambda now: (
                    replace(now, progress="", notice=text) if speak or now.progress else now
                ),
            )
    except GoneError as error:
        log.info("%s", error)
