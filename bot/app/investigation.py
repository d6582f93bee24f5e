"""Runs the pipeline for a job, shows how far it is, and stores what it finds."""

import asyncio
import logging
import threading
from contextlib import suppress
from dataclasses import replace
from functools import partial

from bot.app import notices
from bot.app.posting import Findings, Posting
from bot.app.preparation import Plan
from bot.app.remembering import Remembering, earlier_usd
from bot.app.visit import TurnLostError, Visit
from bot.config.options import Mode
from bot.config.scrub import Scrubber
from bot.enrich import Classification, enrich
from bot.github import publishing
from bot.github.proposal import Proposal
from bot.github.thread import origin_of
from bot.store.model_work import ModelWork
from bot.store.usage import Usage
from bot.support import metrics
from bot.support.errors import CancelledError, VerdictError
from bot.triage.pipeline import Outcome, triage
from handlers.requests import Action, Cause
from report_formats.model import Report, Verdict

log = logging.getLogger(__name__)

# Before each edit that shows the stage. GitHub allows an installation 500 writes an hour.
_PAUSES = (20, 60, 180, 600)


class Investigating:
    def __init__(self, visit: Visit, plan: Plan, kind: Classification, token: str) -> None:
        self._visit, self._plan, self._kind, self._token = visit, plan, kind, token
        self._posting = Posting(visit, plan)
        self._settings = plan.limit(visit.services.settings)
        self._work = ModelWork(visit.services.engine, visit.request.repository_id, visit.key)
        self._stop = threading.Event()
        self._stage = ""
        self._early: Outcome | None = None  # The verdict, while its bisection goes on.
        self._woken = asyncio.Event()
        self._done = False

    async def run(self) -> Findings:
        showing = asyncio.create_task(self._show_progress())
        try:
            outcome = await asyncio.to_thread(self._triage, asyncio.get_running_loop())
            self._done = True
            self._woken.set()
            await showing  # Or an edit that is under way could overwrite the whole report.
        finally:
            self._stop.set()  # Cancelling this task would leave the thread and its sandbox running.
            showing.cancel()
        findings = await self._keep(outcome)
        await asyncio.to_thread(self._settle, findings.proposal.report)
        metrics.report_finished(findings.proposal.report)
        return findings

    def _triage(self, loop: asyncio.AbstractEventLoop) -> Outcome:
        plan, command = self._plan, self._visit.request.command

        def progress(stage: str) -> None:
            self._stage = stage
            log.info("%s", stage)

        def on_verdict(outcome: Outcome) -> None:
            self._early = outcome
            if self._changes_nothing(outcome.report):
                raise CancelledError  # The report that stands has had its bisection.
            loop.call_soon_threadsafe(self._woken.set)

        try:
            return triage(
                plan.issue,
                origin_of(plan.repository, self._settings, self._token),
                self._settings,
                progress=progress,
                on_verdict=on_verdict,
                stop=self._stop,
                fix=plan.fix,
                hint=command.hint if command else "",
                bisect=plan.asked and command is not None and command.action is Action.BISECT,
                earlier=plan.stored_test,
                issue_type="bug" if self._follows_merge else self._kind.issue_type,
                remember=partial(Remembering, self._work),
            )
        except CancelledError:
            if self._early and self._changes_nothing(self._early.report):
                return self._early
            raise

    @property
    def _follows_merge(self) -> bool:
        return self._visit.request.cause is Cause.MERGE

    def _changes_nothing(self, report: Report) -> bool:
        """The run after a merge has no model, so only a fix replaces the earlier report."""
        return self._follows_merge and report.verdict is not Verdict.ALREADY_FIXED

    async def _show_progress(self) -> None:
        pauses, shown = iter(_PAUSES), ""
        while not self._done:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), next(pauses, None))
            has_verdict = self._woken.is_set()
            self._woken.clear()
            try:
                if self._done:
                    return
                if has_verdict and self._early:
                    await self._posting.publish_early(await self._keep(self._early))
                elif self._stage != shown and not self._plan.shadow:
                    await self._show(shown := self._stage)
            except (VerdictError, TurnLostError) as error:
                log.warning("The comment will wait for the whole report. %s", error)

    async def _show(self, stage: str) -> None:
        """Only where progress is on show already, so this never makes a comment."""
        if self._visit.request.command or self._plan.has_report or self._early:
            text = notices.working(stage)
            async with self._visit.thread() as thread:
                await self._visit.edit(
                    thread, lambda now: replace(now, progress=text) if now.progress else now
                )

    async def _keep(self, outcome: Outcome) -> Findings:
        """Store the report and logs, and return what may be kept in the queue."""
        plan, command = self._plan, self._visit.request.command
        report = await asyncio.to_thread(
            enrich,
            publishing.superseding(outcome.report, plan.earlier_verdict),
            plan.issue,
            self._kind,
            self._settings,
            engine=self._visit.services.engine,
            areas=plan.config.areas,
        )
        if plan.closed and report.verdict is Verdict.ALREADY_FIXED:
            report = report.model_copy(update={"next_step": ""})  # It would be to close the issue.
        scrubber = Scrubber.for_settings(self._settings, secrets=[self._token])
        proposal = Proposal.screened(report, outcome.draft, scrubber)
        if command and command.action is Action.FIX and proposal.is_unanswered:
            proposal = proposal.declined(
                "the verdict is not REPRODUCED"
                if plan.fix
                else "`/triage fix` needs write access to the repository"
            )
        findings = Findings(
            proposal=proposal,
            shadow=plan.shadow or outcome.options.mode is Mode.SHADOW,
            changes_nothing=self._changes_nothing(report),
        )
        await self._posting.store(findings, outcome.logs)
        return findings

    def _settle(self, report: Report) -> None:
        usd = (report.appendix.cost.usd or 0) + earlier_usd(self._work, report.base.commit)
        Usage(self._visit.services.engine).settle(self._visit.key, usd)
