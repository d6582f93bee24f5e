"""The App's side of publishing: the stored report, and the notices above it in the comment."""

import asyncio
import logging
from dataclasses import dataclass, replace
from functools import partial

from bot.app import notices
from bot.app.context import IssueContext
from bot.app.news import UNPOSTED, IssueDigests
from bot.app.preparation import WorkOrder, cap_topic
from bot.github.api.errors import GoneError, RefusedError
from bot.github.read.thread import Thread
from bot.github.write.proposal import Proposal
from bot.github.write.update import post_update
from bot.service import policy
from bot.service.access import read_situation
from bot.service.amending import amend
from bot.service.assessment import Assessment
from bot.service.policy import Situation
from bot.service.publishing import Keeping, Published, publish
from bot.service.withholding import guarded
from bot.store.model_work import ModelWork
from bot.store.reports import Reports, StoredRepository
from report_formats.model import Report

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Posting:
    context: IssueContext
    order: WorkOrder

    async def store(
        self, report: Report, keeping: Keeping, found: Assessment | None = None
    ) -> bool:
        """Store it with the files of `found`, and return whether it has a page."""
        context, home = self.context, self.order.repository
        await asyncio.to_thread(
            Reports(context.engine).save,
            StoredRepository(
                home.id, context.request.installation_id, home.full_name, home.private
            ),
            context.request.number,
            report,
            found.logs if found else None,
            found.captures if found else None,
            shadow=keeping.shadow,
            withheld=keeping.withheld,
            from_shadow=not keeping.shadow,
            run=context.run,
        )
        await asyncio.to_thread(context.conversation.note_triaged, UNPOSTED)
        return not (keeping.shadow or keeping.withheld)

    async def post(self, proposal: Proposal, progress: str = "") -> str | None:
        """Return the comment's address, if one was written."""
        order = self.order
        if order.shadow:
            return None
        result = await publish(
            self.context,
            proposal,
            order.trigger,
            order.assignment.config.labels,
            keep=self.store,
            progress=progress,
            notice=self._notice,
        )
        if isinstance(result, Published) and result.url:
            log.info("Posted %s", result.url)
            return result.url
        reason = "there is nothing to say" if isinstance(result, Published) else result.reason
        log.info("No comment is posted, because %s.", reason)
        return None

    async def finish(self, proposal: Proposal) -> None:
        context, order, request = self.context, self.order, self.context.request
        try:
            if order.leaves_standing(proposal.report):
                await self._tell_of_merge(proposal.report)
            else:
                if not (await self.post(proposal) or order.shadow):
                    async with context.thread() as thread:
                        await context.clear_progress(thread)
                issue = order.assignment.issue
                digests = await asyncio.to_thread(IssueDigests.of, issue, shadow=order.shadow)
                await asyncio.to_thread(context.conversation.note_triaged, str(digests))
                await amend(context)  # A maintainer may have spoken while the report was written.
        except GoneError as error:
            log.info("Its report is dropped. %s", error)
            forget = Reports(context.engine).forget
            await asyncio.to_thread(forget, request.repository_id, request.number)
        await asyncio.to_thread(
            ModelWork(context.engine, request.repository_id, context.key).forget
        )

    async def _tell_of_merge(self, report: Report) -> None:
        if self.order.shadow:
            return
        async with self.context.thread() as thread:
            now = await read_situation(self.context, thread)
            if now.has_report and not policy.silence(self.order.trigger, now):
                text = notices.merged(report)
                await self.context.edit(thread, lambda it: replace(it, progress="", notice=text))
                if self._shows_failed_fix(guarded(report, thread.issue), now):
                    await self._tell_of_failed_fix(thread, report)
            else:
                await self.context.clear_progress(thread)

    def _shows_failed_fix(self, report: Report, now: Situation) -> bool:
        """A mere mention promises no fix. And nobody is alerted to a vulnerability that is open."""
        pulls, merged = self.order.assignment.issue.pull_requests, self.context.request.pull
        was_meant_to_fix = any(pull.number == merged and pull.closes_issue for pull in pulls)
        is_bug = bool(now.verdict and now.verdict.confirms_bug)
        still_fails = bool(report.verdict and report.verdict.shows_behaviour)
        may_tell = now.disclosed or not report.is_sensitive(private=now.private)
        return was_meant_to_fix and is_bug and still_fails and may_tell

    async def _tell_of_failed_fix(self, thread: Thread, report: Report) -> None:
        context, pull, number = self.context, self.context.request.pull or 0, thread.issue.number
        text, login = notices.failed_fix(report, pull, number), await context.login()
        tell = partial(post_update, topic=f"fix_{pull}_of_{number}", value="still_fails", text=text)
        await tell(thread.client, thread.path, login)
        try:
            async with context.pull_client() as client:
                await tell(client, f"{thread.repository_path}/issues/{pull}", login)
        except RefusedError as error:
            log.warning(
                "Pull request %d was not told. That takes write access to it. %s", pull, error
            )

    async def _notice(self, thread: Thread) -> str:
        order, read = self.order, self.order.assignment.issue
        if (thread.issue.title, thread.issue.body or "") != (read.title, read.body):
            return notices.EDITED
        if scope := order.grant.short_of:
            first = await self.context.allow(cap_topic("spend", scope, self.context), daily=True)
            if first or order.trigger.is_maintainers_command:
                return notices.spend_capped(scope)
        return notices.HINT_UNUSED if order.assignment.hint and not order.grant.usd else ""


async def give_up(context: IssueContext, *, failed: bool) -> None:
    """Take the place of the progress line. Unasked, a failure is told once a day at most."""
    async with context.thread() as thread:
        now = await read_situation(context, thread)
        trigger = await context.trigger(thread, now)
        may_speak = failed and not (now.mistake or policy.silence(trigger, now))
        speak = may_speak and (
            context.request.command or await context.allow("failure", daily=True)
        )
        text = "" if now.shadow else notices.FAILED if failed else notices.CANCELLED
        await context.edit(
            thread, lambda it: replace(it, progress="", notice=text) if speak or it.progress else it
        )
