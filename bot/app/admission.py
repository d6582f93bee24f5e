"""Decides whether an event starts a triage, and answers a command at once."""

import asyncio
import logging
from dataclasses import dataclass

from bot.app import notices
from bot.app.context import IssueContext
from bot.app.pull_admission import admit_test
from bot.github.read.thread import Thread
from bot.queue.jobs import Job
from bot.service import policy
from bot.service.access import read_situation
from bot.service.amending import amend
from bot.service.policy import SenderRole, Situation, Trigger
from bot.store.job_state import UNFINISHED, JobState
from handlers.requests import Action, Cause, SlashCommand, TriageRequest
from report_formats.model import Report, Verdict

log = logging.getLogger(__name__)

_AUTHOR_COMMANDS = 10  # Of any kind, on one issue. Even a reaction uses up GitHub's write limit.
_AUTHORS_WORDS = (Cause.ANSWER, Cause.EDIT)
_REPLIES = (*_AUTHORS_WORDS, Cause.DECISION)


async def admit(context: IssueContext) -> None:
    """Raises `GoneError`."""
    request, queue = context.request, context.queue
    if request.command and (request.on_pull or request.command.action is Action.TEST):
        await admit_test(context, request.command)
        return
    if not await _may_matter(context):
        return
    async with context.thread() as thread:
        now = await read_situation(context, thread)
        trigger = await context.trigger(thread, now)
        if request.command:
            accepted = await _CommandAnswer(context, thread, now, trigger, request.command).give()
        else:
            counts = request.cause is not Cause.DECISION or trigger.role is SenderRole.MAINTAINER
            accepted = counts and await context.may_start(thread, trigger, now)
    if accepted and not any(_covers(job, request) for job in await _unfinished(context)):
        job = await asyncio.to_thread(queue.enqueue, context.key, request)
        log.info("Queued as job %s.", job)
        # A cancel is noted before it looks at the queue, so one of the two sees the other.
        memory = await asyncio.to_thread(context.conversation.recall)
        if request.command and request.command.comment_id < memory.cancelled_before:
            await asyncio.to_thread(queue.cancel, job)


def _waits_for(cause: Cause, report: Report | None) -> bool:
    """Whether the report asked for this kind of reply. AS DESCRIBED asks both sides."""
    if report is None or (report.ruling and not report.ruling.issue):
        return False
    asks_author = cause in _AUTHORS_WORDS and bool(report.questions)
    return asks_author or report.verdict is Verdict.AS_DESCRIBED


async def _may_matter(context: IssueContext) -> bool:
    """Most of what people write asks for nothing, and GitHub need not be asked to see that."""
    cause = context.request.cause
    if cause not in _REPLIES:
        return True
    # In this order: a job that ends between the two has stored its report.
    if await _unfinished(context):
        return True
    reports = [await context.stored_report(shadow=shadow) for shadow in (False, True)]
    return any(_waits_for(cause, report) for report in reports)


async def _unfinished(context: IssueContext) -> list[Job]:
    request = context.request
    found = await asyncio.to_thread(
        context.queue.find,
        states=UNFINISHED,
        repository_id=request.repository_id,
        number=request.number,
    )
    return [job for job in found if not job.is_intake]


def _covers(job: Job, request: TriageRequest) -> bool:
    """A job that has yet to read the issue will see what this event is about."""
    if job.state is not JobState.QUEUED or job.starts or request.command:
        return False
    cause, pull = (waiting := TriageRequest.model_validate(job.request)).cause, waiting.pull
    reads_any_news = cause not in (Cause.ANSWER, Cause.DECISION, Cause.MERGE)
    is_same = (cause, pull) == (request.cause, request.pull)
    return is_same or (request.cause in _REPLIES and reads_any_news)


@dataclass(frozen=True)
class _CommandAnswer:
    context: IssueContext
    thread: Thread
    now: Situation
    trigger: Trigger
    command: SlashCommand

    async def give(self) -> bool:
        """Return whether the command starts a run."""
        context, number = self.context, self.thread.issue.number
        maintainer = self.trigger.is_maintainers_command
        if not (maintainer or await self._is_heeded_author()):
            log.info("The command of %s is passed over.", context.request.sender)
        elif self.command.action is Action.CANCEL:
            await self._react(granted=await self._cancel())
        elif self.command.action.is_ruling:
            if maintainer:
                await amend(context)
            await self._react(granted=maintainer)
        elif self.now.mistake:
            await self._react(granted=False)
            await context.report_mistake(self.thread, self.now.mistake, self.trigger)
        elif self.command.action is Action.HELP:
            await self._react()
            await self._say(notices.HELP)
        elif self.now.is_withdrawn and not maintainer:
            await self._react(granted=False)
        elif maintainer or await context.allow(f"reruns of {number}", notices.AUTHOR_RERUNS):
            await self._react()
            return True
        else:
            await self._react(granted=False)
            if await context.allow(f"end of the reruns of {number}"):
                await self._say(notices.RERUNS_USED)
        return False

    async def _is_heeded_author(self) -> bool:
        issue = self.thread.issue
        is_author = issue.user is not None and issue.user.login == self.context.request.sender
        if issue.locked or not (is_author and policy.is_welcome(self.trigger, self.now.config)):
            return False
        return await self.context.allow(f"commands on {issue.number}", _AUTHOR_COMMANDS)

    async def _cancel(self) -> bool:
        """Events come in any order, so comment ids say which commands were before this one."""
        context, maintainer, spared = self.context, self.trigger.is_maintainers_command, False
        if maintainer:
            await asyncio.to_thread(context.conversation.note_cancel, self.command.comment_id)
        for job in await _unfinished(context):
            asked = TriageRequest.model_validate(job.request)
            if asked.command and asked.command.comment_id > self.command.comment_id:
                continue
            if maintainer or asked.sender == context.request.sender:
                await asyncio.to_thread(context.queue.cancel, job.id)
                log.info("%s is cancelled.", job)
            else:
                spared = True
        return not spared

    async def _react(self, *, granted: bool = True) -> None:
        if not self.now.shadow:
            await self.context.react(self.thread, granted=granted)

    async def _say(self, notice: str) -> None:
        if not self.now.shadow:
            await self.context.say(self.thread, notice)
