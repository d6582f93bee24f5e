"""Decides whether an event starts a triage, and answers a command at once."""

import asyncio
import logging
from dataclasses import dataclass

from bot.app import notices
from bot.app.visit import Options, Visit, read_options
from bot.config.options import Mode
from bot.github.publishing import acknowledge
from bot.github.thread import Thread
from bot.queue.queue import UNFINISHED, Job, Priority, Queue
from bot.store.jobs import State
from handlers.requests import Action, Cause, Command, TriageRequest

log = logging.getLogger(__name__)

_AUTHOR_COMMANDS = 10  # Of any kind, on one issue. Even a reaction uses up GitHub's write limit.


async def admit(visit: Visit) -> None:
    """Raises `GoneError`."""
    request, queue = visit.request, Queue(visit.services.engine)
    if not await _may_matter(visit):
        return
    async with visit.thread() as thread:
        maintainer = await visit.is_maintainers(thread)
        author = thread.issue.user is not None and thread.issue.user.login == request.sender
        if request.command and not (maintainer or author):
            log.info("%s may give no commands here.", request.sender)
            return
        admission = _Admission(visit, thread, await read_options(thread), maintainer)
        if not await admission.accepts():
            return
    if not any(_covers(job, request) for job in await _unfinished(visit)):
        priority = Priority.COMMAND if request.command else Priority.AUTOMATIC
        job = await asyncio.to_thread(queue.enqueue, visit.key, request, priority)
        log.info("Queued as job %s.", job)
        # A cancel is noted before it looks at the queue, so one of the two sees the other.
        memory = await asyncio.to_thread(visit.conversation.recall)
        if request.command and request.command.comment_id < memory.cancelled_before:
            await asyncio.to_thread(queue.cancel, job)


async def _may_matter(visit: Visit) -> bool:
    """Most of what authors write asks for nothing, and GitHub need not be asked to see that."""
    if visit.request.cause not in (Cause.ANSWER, Cause.EDIT):
        return True
    # In this order: a job that ends between the two has stored its report.
    if await _unfinished(visit):
        return True
    reports = [await visit.stored_report(shadow=shadow) for shadow in (False, True)]
    return any(report and report.questions for report in reports)


async def _unfinished(visit: Visit) -> list[Job]:
    request = visit.request
    return await asyncio.to_thread(
        Queue(visit.services.engine).find,
        states=UNFINISHED,
        repository_id=request.repository_id,
        number=request.number,
    )


def _covers(job: Job, request: TriageRequest) -> bool:
    """A job that has yet to read the issue will see what this event is about."""
    if job.state is not State.QUEUED or job.starts or request.command:
        return False
    cause = TriageRequest.model_validate(job.request).cause
    fresh_text = request.cause in (Cause.ANSWER, Cause.EDIT)
    return cause is request.cause or (fresh_text and cause not in (Cause.ANSWER, Cause.MERGE))


def is_out_of_bounds(request: TriageRequest, thread: Thread) -> bool:
    """An automatic run leaves a locked issue alone, and a closed one unless a fix has landed."""
    closed = thread.issue.state == "closed" and request.cause is not Cause.MERGE
    return request.command is None and (closed or thread.issue.locked)


@dataclass(frozen=True)
class _Admission:
    visit: Visit
    thread: Thread
    options: Options
    maintainer: bool

    async def accepts(self) -> bool:
        request, options = self.visit.request, self.options
        if request.command:
            return await self._answer(request.command)
        if is_out_of_bounds(request, self.thread) or options.config.mode is Mode.COMMANDS:
            if options.mistake:
                log.warning("Nothing is run. %s", options.mistake)
            return False
        if options.mistake:
            await self.visit.report_mistake(self.thread, options.mistake, asked=False)
            return False
        return self._is_welcome() or await self._was_triaged()

    def _is_welcome(self) -> bool:
        """Whether the repository wants this person's issues run without a maintainer's word."""
        config = self.options.config
        if config.mode is Mode.COMMANDS:
            return False
        contributor = config.automatic_for == "contributors" and self.visit.request.by_contributor
        return config.automatic_for == "everyone" or contributor or self.maintainer

    async def _was_triaged(self) -> bool:
        return await self.visit.stored_report(shadow=self.options.shadow) is not None

    async def _answer(self, command: Command) -> bool:
        visit, thread = self.visit, self.thread
        if not (self.maintainer or await self._heeds_author()):
            log.info("The author's command is passed over.")
            return False
        if command.action is Action.CANCEL:
            await self._react(command, granted=await self._cancel(command))
        elif self.options.mistake:
            await self._react(command, granted=False)
            await visit.report_mistake(thread, self.options.mistake, asked=self.maintainer)
        elif command.action is Action.HELP:
            await self._react(command)
            await self._say(notices.HELP)
        elif self.maintainer or await visit.allow(
            f"reruns of {thread.issue.number}", notices.AUTHOR_RERUNS
        ):
            await self._react(command)
            return True
        else:
            await self._react(command, granted=False)
            if await visit.allow(f"end of the reruns of {thread.issue.number}"):
                await self._say(notices.RERUNS_USED)
        return False

    async def _heeds_author(self) -> bool:
        issue = self.thread.issue
        if issue.locked or not (self._is_welcome() or await self._was_triaged()):
            return False
        return await self.visit.allow(f"commands on {issue.number}", _AUTHOR_COMMANDS)

    async def _cancel(self, command: Command) -> bool:
        """Events come in any order, so comment ids say which commands were before this one."""
        visit, spared = self.visit, False
        if self.maintainer:
            await asyncio.to_thread(visit.conversation.note_cancel, command.comment_id)
        for job in await _unfinished(visit):
            asked = TriageRequest.model_validate(job.request)
            if asked.command and asked.command.comment_id > command.comment_id:
                continue
            if self.maintainer or asked.sender == visit.request.sender:
                await asyncio.to_thread(Queue(visit.services.engine).cancel, job.id)
                log.info("%s is cancelled.", job)
            else:
                spared = True
        return not spared

    async def _react(self, command: Command, *, granted: bool = True) -> None:
        if not self.options.shadow:
            await acknowledge(self.thread, command.comment_id, "eyes" if granted else "confused")

    async def _say(self, notice: str) -> None:
        if not self.options.shadow:
            await self.visit.say(self.thread, notice)
