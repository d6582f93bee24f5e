"""Answers `/triage test` at once, and queues it as a job of the pull request."""

import asyncio
import logging

from bot.app import notices
from bot.app.context import IssueContext
from bot.github.api.errors import RefusedError
from bot.github.read.permissions import permission_of
from bot.github.read.pull_head import read_pull
from bot.github.read.thread import Thread
from bot.service.access import read_situation
from bot.store.job_state import UNFINISHED
from handlers.requests import Action, SlashCommand, TriageRequest

log = logging.getLogger(__name__)


async def admit_test(context: IssueContext, command: SlashCommand) -> None:
    """Also takes `/triage cancel` on a pull request. Raises `GoneError`."""
    request = context.request
    async with context.thread() as thread:
        sender = await permission_of(thread, request.sender)
        if not sender.can_triage or (await read_situation(context, thread)).shadow:
            log.info("The command of %s is passed over.", request.sender)
            return
        if command.action is Action.CANCEL:
            await _cancel(context, command)
            await context.react(thread, granted=True)
            return
        job = await _as_job(context, thread, command) if sender.can_write else None
        await context.react(thread, granted=job is not None)
    if job:
        log.info(
            "Queued as job %s.", await asyncio.to_thread(context.queue.enqueue, context.key, job)
        )


async def _as_job(
    context: IssueContext, thread: Thread, command: SlashCommand
) -> TriageRequest | None:
    request, named = context.request, command.number
    if request.on_pull:
        return request.model_copy(update={"issue": None if named == request.number else named})
    notice = notices.NAME_A_PULL
    if named:
        try:
            await read_pull(thread, named)
        except RefusedError as error:
            notice = (
                notices.no_such_pull(named) if error.status == 404 else notices.PULLS_UNREADABLE
            )
        else:
            moved = {"number": named, "on_pull": True, "issue": request.number}
            return request.model_copy(update=moved)
    await context.say(thread, notice)
    return None


async def _cancel(context: IssueContext, command: SlashCommand) -> None:
    """A job that is queued later sees the note."""
    request, queue = context.request, context.queue
    await asyncio.to_thread(context.conversation.note_cancel, command.comment_id)
    for job in await asyncio.to_thread(
        queue.find, states=UNFINISHED, repository_id=request.repository_id, number=request.number
    ):
        asked = None if job.is_intake else TriageRequest.model_validate(job.request).command
        if asked and asked.comment_id < command.comment_id:
            await asyncio.to_thread(queue.cancel, job.id)
