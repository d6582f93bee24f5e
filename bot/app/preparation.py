"""A job's first step: whether it is still wanted, what it may spend, and the issue as it stands."""

import asyncio
import logging
from dataclasses import replace
from hashlib import sha256

from pydantic import BaseModel

from bot.app import notices
from bot.app.admission import is_out_of_bounds
from bot.app.visit import Options, Visit, read_options
from bot.config.options import Mode, RepositoryConfig
from bot.config.settings import Settings
from bot.enrich import Background
from bot.github.models import Repository
from bot.github.own_comment import read_own_comment
from bot.github.permissions import permission_of
from bot.github.reading import read_snapshot
from bot.github.thread import Thread
from bot.github.tracker import read_background
from bot.issue.snapshot import IssueSnapshot
from bot.store.usage import Cap, Grant, Scope, Usage
from handlers.requests import Action, Cause
from report_formats.model import Report, Verdict

log = logging.getLogger(__name__)


class Plan(BaseModel):
    """What the later steps work from. It is stored, so a new field needs a default."""

    issue: IssueSnapshot
    repository: Repository
    config: RepositoryConfig
    background: Background
    grant: Grant
    # Read before anything is written, so that a repeated write still knows what it replaces.
    earlier_verdict: Verdict | None
    has_report: bool  # The comment holds one, which this run must not leave out of date.
    stored_test: Report | None  # The report whose test is tried first.
    asked: bool  # A maintainer gave the command.
    fix: bool  # Someone with write access said `/triage fix`.
    closed: bool = False

    @property
    def shadow(self) -> bool:
        return self.config.mode is Mode.SHADOW

    def limit(self, settings: Settings) -> Settings:
        usd = self.grant.usd
        return settings.model_copy(update={"model_max_usd": usd} if usd else {"model": None})


def text_digest(issue: IssueSnapshot, *, shadow: bool) -> str:
    said = [issue.title, issue.body, *(c.body for c in issue.comments if c.role == "author")]
    return sha256(ascii([shadow, *said]).encode()).hexdigest()


async def prepare(visit: Visit) -> Plan | None:
    """None if there is nothing to run. Raises `GoneError`."""
    plan = await _plan(visit)
    if plan is None:  # An earlier try of this job may have got as far as its progress line.
        async with visit.thread() as thread:
            await visit.clear_progress(thread)
    return plan


async def _plan(visit: Visit) -> Plan | None:
    request, command = visit.request, visit.request.command
    memory = await asyncio.to_thread(visit.conversation.recall)
    async with visit.thread() as thread:
        options = await read_options(thread)
        maintainer = await visit.is_maintainers(thread)
        asked = maintainer and command is not None
        if not await _is_still_allowed(visit, thread, options, asked=asked):
            return None
        issue = await read_snapshot(thread)
        earlier = await visit.stored_report(shadow=options.shadow)
        same_text = memory.triaged_text == text_digest(issue, shadow=options.shadow)
        if not _has_news(request.cause, earlier, same_text=same_text):
            log.info("Nothing is new since the last run.")
            return None
        grant = await _count(visit, thread, options, maintainer=maintainer)
        if not grant.may_run:
            return None

        login = await visit.services.app.login()
        comment = await read_own_comment(thread, login)
        if not options.shadow and (command or comment.body()):
            await visit.edit(
                thread, lambda now: replace(now, progress=notices.working(), notice="")
            )
        # New words, or a reopening, may be about something that the stored test does not cover.
        repeats = same_text and command and not command.hint
        wants_fix = command is not None and command.action is Action.FIX
        return Plan(
            issue=issue,
            repository=thread.repository,
            config=options.config,
            background=await read_background(
                thread, issue, visit.services.engine, login, options.config.labels.for_ratings()
            ),
            grant=grant,
            earlier_verdict=earlier.verdict if options.shadow and earlier else comment.verdict,
            has_report=bool(comment.report),
            stored_test=earlier
            if repeats or request.cause is Cause.MERGE or grant.short_of
            else None,
            asked=asked,
            closed=thread.issue.state == "closed",
            fix=wants_fix and (await permission_of(thread, request.sender)).can_write,
        )


async def _is_still_allowed(visit: Visit, thread: Thread, options: Options, *, asked: bool) -> bool:
    """The job may have waited for hours."""
    request = visit.request
    if is_out_of_bounds(request, thread) or not visit.services.serves(thread.repository.full_name):
        log.info("It was closed, locked or moved to another account before its turn came.")
        return False
    if options.mistake:
        await visit.report_mistake(thread, options.mistake, asked=asked)
        return False
    return request.command is not None or options.config.mode is not Mode.COMMANDS


def _has_news(cause: Cause, earlier: Report | None, *, same_text: bool) -> bool:
    match cause:
        case Cause.OPENED | Cause.EDIT:
            return not (same_text and earlier)
        case Cause.ANSWER:
            return not same_text and bool(earlier and earlier.questions)
        case Cause.MERGE:
            return bool(earlier and earlier.verdict and earlier.verdict.confirms_bug)
    return True


async def _count(visit: Visit, thread: Thread, options: Options, *, maintainer: bool) -> Grant:
    """Count the run against each limit, or say once which of them refuses it."""
    request, settings = visit.request, visit.services.settings
    exempt = maintainer or request.cause is Cause.MERGE
    again = request.cause in (Cause.ANSWER, Cause.EDIT, Cause.REOPENED)
    topic = f"automatic reruns of {request.number}"
    if again and not exempt and not await visit.allow(topic, notices.AUTHOR_RERUNS):
        log.info("The author's reruns are used up.")
        if not options.shadow and await visit.allow(f"end of the {topic}"):
            await visit.edit(
                thread, lambda now: replace(now, notice=notices.RERUNS_USED) if now.body() else now
            )
        return Grant(may_run=False)

    wants_model = settings.model and request.cause is not Cause.MERGE
    grant = await asyncio.to_thread(
        Usage(visit.services.engine).start_run,
        visit.key,
        request.repository_id,
        None if exempt else request.sender,
        _caps(settings, options.config),
        settings.model_max_usd if wants_model else 0,
    )
    if grant.short_of and not grant.may_run:
        log.warning("The daily cap on runs for each %s is reached.", grant.short_of)
        if not options.shadow:
            first = await visit.allow(cap_topic("runs", grant.short_of, visit), daily=True)
            if first or (maintainer and request.command):
                await visit.say(thread, notices.runs_capped(grant.short_of))
    return grant


def cap_topic(what: str, scope: Scope, visit: Visit) -> str:
    return f"cap on {what} of {visit.request.sender.lower() if scope == 'author' else 'us all'}"


def _caps(settings: Settings, config: RepositoryConfig) -> dict[Scope, Cap]:
    runs, usd = settings.daily_runs_per_repository, settings.daily_usd_per_repository
    own = config.budgets
    return {
        "repository": Cap(
            runs if own.daily_runs is None else min(runs, own.daily_runs),
            usd if own.daily_usd is None else min(usd, own.daily_usd),
        ),
        "author": Cap(settings.daily_runs_per_author, settings.daily_usd_per_author),
    }
