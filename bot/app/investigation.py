"""Has a job's issue assessed, shows how far that is, and stores the result."""

import asyncio
import logging
import threading
from contextlib import suppress
from dataclasses import replace
from functools import partial

from bot.app import notices
from bot.app.context import IssueContext
from bot.app.posting import Posting
from bot.app.preparation import WorkOrder
from bot.app.remembering import Remembering, classified_once, earlier_usd
from bot.github.read.thread import origin_of
from bot.github.write.proposal import Proposal
from bot.service import policy
from bot.service.assessment import Assessment, assess
from bot.service.publishing import Keeping
from bot.store.conversations import TurnLostError
from bot.store.model_work import ModelWork
from bot.store.usage import Allowances
from bot.support import metrics
from bot.support.errors import CancelledError, VerdictError
from handlers.requests import Action
from report_formats.model import Report

log = logging.getLogger(__name__)

# Before each edit that shows the stage. GitHub allows an installation 500 writes an hour.
_PAUSES = (20, 60, 180, 600)


class Investigating:
    def __init__(self, context: IssueContext, order: WorkOrder) -> None:
        self._context, self._order = context, order
        self._posting = Posting(context, order)
        self._work = ModelWork(context.engine, context.request.repository_id, context.key)
        self._stop = threading.Event()
        self._stage = ""
        self._early: Assessment | None = None  # The verdict, while its bisection goes on.
        self._woken = asyncio.Event()
        self._done = False

    async def run(self) -> Proposal:
        if fixed := self._order.unposted_fix:
            return Proposal(report=fixed)
        token = await self._context.clone_token()
        showing = asyncio.create_task(self._show_progress())
        try:
            assessment = await asyncio.to_thread(self._assess, token, asyncio.get_running_loop())
            self._done = True
            self._woken.set()
            await showing  # Or an edit that is under way could overwrite the whole report.
        finally:
            self._stop.set()  # Cancelling this task would leave the thread and its sandbox running.
            showing.cancel()
        proposal = await self._keep(assessment)
        await asyncio.to_thread(self._settle, proposal.report)
        metrics.report_finished(proposal.report)
        return proposal

    def _assess(self, token: str, loop: asyncio.AbstractEventLoop) -> Assessment:
        order = self._order
        settings = order.limit(self._context.settings)

        def progress(stage: str) -> None:
            self._stage = stage
            log.info("%s", stage)

        def submodule_token(name: str) -> str | None:
            asking = self._context.submodule_token(name)
            return asyncio.run_coroutine_threadsafe(asking, loop).result()

        def on_verdict(early: Assessment) -> None:
            self._early = early
            if order.leaves_standing(early.proposal.report):
                raise CancelledError  # The report that stands has had its bisection.
            loop.call_soon_threadsafe(self._woken.set)

        try:
            return assess(
                order.assignment,
                origin_of(order.repository, settings, token, submodule_token),
                settings,
                self._context.engine,
                progress=progress,
                stop=self._stop,
                on_verdict=on_verdict,
                remember=partial(Remembering, self._work),
                remember_type=partial(classified_once, self._work),
            )
        except CancelledError:
            if self._early and order.leaves_standing(self._early.proposal.report):
                return self._early
            raise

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
                if has_verdict and self._early:  # With no files: a pull request comes at the end.
                    early = Proposal(report=(await self._keep(self._early)).report)
                    await self._posting.post(early, notices.working("bisecting"))
                elif self._stage != shown and (self._order.shows_progress or self._early):
                    await self._show(shown := self._stage)
            except (VerdictError, TurnLostError) as error:
                log.warning("The comment will wait for the whole report. %s", error)

    async def _show(self, stage: str) -> None:
        """Only where progress is on show already, so this never makes a comment."""
        if not self._order.shadow:
            async with self._context.thread() as thread:
                await self._context.edit(
                    thread,
                    lambda now: replace(now, progress=now.progress and notices.working(stage)),
                )

    async def _keep(self, assessment: Assessment) -> Proposal:
        order, command, proposal = self._order, self._context.request.command, assessment.proposal
        if command and command.action is Action.FIX and proposal.is_unanswered:
            proposal = proposal.declined(
                "the verdict is not REPRODUCED"
                if order.trigger.wants_fix
                else "`/triage fix` needs write access to the repository"
            )
        if not order.leaves_standing(report := proposal.report):
            withheld = policy.withholds(order.trigger, report, private=order.repository.private)
            # As a shadow report, which has no page and replaces none, until it is published.
            await self._posting.store(report, Keeping(withheld, shadow=True), assessment)
        return proposal

    def _settle(self, report: Report) -> None:
        usd = (report.appendix.cost.usd or 0) + earlier_usd(self._work, report.base.commit)
        Allowances(self._context.engine).settle(self._context.key, usd)
