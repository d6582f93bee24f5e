"""A job's first step: whether it is still wanted, what it may spend, and the issue as it stands."""

import asyncio
import logging
from dataclasses import replace

from pydantic import BaseModel

from bot.app import notices
from bot.app.context import IssueContext
from bot.app.news import IssueDigests, has_news
from bot.config.options import Mode
from bot.config.settings import Settings
from bot.github.api.models import Repository
from bot.github.read.snapshot import read_snapshot
from bot.github.read.thread import Thread
from bot.service.access import read_assignment, read_situation
from bot.service.assessment import Assignment
from bot.service.caps import daily_caps, limited_to
from bot.service.policy import SenderRole, Situation, Trigger
from bot.store.usage import Allowances, Grant, Scope
from handlers.requests import Action, Cause
from report_formats.model import Report, Verdict

log = logging.getLogger(__name__)

_DECISION_RERUNS = 3  # A long discussion among maintainers must not bring a run for each comment.


class WorkOrder(BaseModel):
    """What the later steps work from. It is stored, so a new field needs a default."""

    assignment: Assignment
    trigger: Trigger
    repository: Repository
    grant: Grant
    shows_progress: bool
    unposted_fix: Report | None = None  # From an earlier try after a merge. It needs no new run.

    @property
    def shadow(self) -> bool:
        return self.assignment.config.mode is Mode.SHADOW

    def limit(self, settings: Settings) -> Settings:
        return limited_to(self.grant, settings)

    def leaves_standing(self, new: Report) -> bool:
        """The run after a merge has no model, so only a fix replaces the earlier report."""
        return self.trigger.kind == "merge" and new.verdict is not Verdict.ALREADY_FIXED


async def prepare(context: IssueContext) -> WorkOrder | None:
    """None if there is nothing to run. Raises `GoneError`."""
    async with context.thread() as thread:
        order = await _prepare(context, thread)
        if order is None:  # An earlier run of this job may have got as far as its progress line.
            await context.clear_progress(thread)
    return order


async def _prepare(context: IssueContext, thread: Thread) -> WorkOrder | None:
    """The job may have waited for hours, so everything is asked again."""
    cause, command = context.request.cause, context.request.command
    if not context.services.serves(thread.repository.full_name):
        log.info("The account is not in VERDICT_ALLOWED_ACCOUNTS.")
        return None
    now = await read_situation(context, thread)
    trigger = await context.trigger(thread, now)
    if not await context.may_start(thread, trigger, now):
        return None
    memory = await asyncio.to_thread(context.conversation.recall)
    issue, earlier = await read_snapshot(thread), await context.stored_report(shadow=now.shadow)
    last = IssueDigests.parse(memory.triaged_text)
    digests = await asyncio.to_thread(IssueDigests.of, issue, shadow=now.shadow)
    if not has_news(cause, earlier, last, digests):
        log.info("Nothing is new since the last run.")
        return None
    is_only_words = cause is Cause.ANSWER and not (digests.adds_to(last) or digests.overturns(last))
    if is_only_words and not await _may_read_words(context):
        log.info("The reply adds no code, value, error or condition.")
        return None
    if not (is_only_words or await _has_reruns_left(context, thread, now, trigger)):
        return None
    grant = await _count(context, thread, now, trigger)
    if not grant.may_run:
        return None

    shows_progress = not now.shadow and (command is not None or now.has_report)
    if not now.shadow:
        working = notices.working() if shows_progress else ""
        await context.edit(thread, lambda it: replace(it, progress=working, notice=""))
    # New words, or a reopening, may be about something that the stored test does not cover.
    repeats = digests.text == last.text and command is not None and not command.hint
    is_decision = cause is Cause.DECISION or (cause is Cause.ANSWER and digests.overturns(last))
    is_fixed = earlier is not None and earlier.verdict is Verdict.ALREADY_FIXED
    particulars = {
        "earlier": earlier,
        "earlier_verdict": earlier.verdict if now.shadow and earlier else now.verdict,
        "retest": repeats or is_decision or grant.short_of is not None,
        "after_merge": cause is Cause.MERGE,
        "hint": command.hint if command else "",
        "bisect": bool(command and command.action is Action.BISECT)
        and trigger.is_maintainers_command,
        "fix": trigger.wants_fix,
    }
    assignment = await read_assignment(context, thread, issue, now)
    return WorkOrder(
        assignment=assignment.model_copy(update=particulars),
        trigger=trigger,
        repository=thread.repository,
        grant=grant,
        shows_progress=shows_progress,
        unposted_fix=earlier if is_fixed and cause is Cause.MERGE else None,
    )


async def _may_read_words(context: IssueContext) -> bool:
    """Only a model can tell an answer from small talk, and neither uses up the author's reruns."""
    topic = f"replies in words on {context.request.number}"
    return bool(context.settings.model) and await context.allow(topic, notices.AUTHOR_RERUNS)


async def _has_reruns_left(
    context: IssueContext, thread: Thread, now: Situation, trigger: Trigger
) -> bool:
    cause, number = context.request.cause, context.request.number
    if cause is Cause.DECISION:
        return await context.allow(f"decisions on {number}", _DECISION_RERUNS)
    if trigger.role is SenderRole.MAINTAINER or cause not in (
        Cause.ANSWER,
        Cause.EDIT,
        Cause.REOPENED,
    ):
        return True
    if await context.allow(topic := f"automatic reruns of {number}", notices.AUTHOR_RERUNS):
        return True
    log.info("The author's reruns are used up.")
    if now.has_report and not now.shadow and await context.allow(f"end of the {topic}"):
        await context.say(thread, notices.RERUNS_USED)
    return False


async def _count(context: IssueContext, thread: Thread, now: Situation, trigger: Trigger) -> Grant:
    """Count the run against each daily cap, or say once which of them refuses it."""
    request, settings, is_merge = context.request, context.settings, trigger.kind == "merge"
    grant = await asyncio.to_thread(
        Allowances(context.engine).start_run,
        context.key,
        request.repository_id,
        None if is_merge or trigger.role is SenderRole.MAINTAINER else request.sender,
        daily_caps(settings, now.config),
        settings.model_max_usd if settings.model and not is_merge else 0,
    )
    if grant.short_of and not grant.may_run:
        log.warning("The daily cap on runs for each %s is reached.", grant.short_of)
        if not now.shadow:
            first = await context.allow(cap_topic("runs", grant.short_of, context), daily=True)
            if first or trigger.is_maintainers_command:
                await context.say(thread, notices.runs_capped(grant.short_of))
    return grant


def cap_topic(what: str, scope: Scope, context: IssueContext) -> str:
    return f"cap on {what} of {context.request.sender.lower() if scope == 'author' else 'us all'}"
