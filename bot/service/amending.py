"""Brings an issue's stored report, comment, label and score in line with the maintainers' word."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from bot.enrich.related.failures import observed_failure
from bot.github.read.thread import Thread
from bot.github.write.comment import CommentParts, write_own_comment
from bot.github.write.labels import set_verdict_label
from bot.service.access import IssueAccess, read_situation
from bot.service.policy import Situation
from bot.service.publishing import comment_text
from bot.service.retracting import unasking
from bot.service.rulings import ruled
from bot.service.scoring import note_stance
from bot.store.issues import IssueIndex
from bot.store.reports import Reports, StoredRepository
from report_formats.comment import overruled
from report_formats.model import Base, Report, Ruling, Subject


async def amend(access: IssueAccess) -> None:
    """It runs nothing, and is safe to repeat. Raises `GoneError`."""
    async with access.turn(), access.thread() as thread:
        now = await read_situation(access, thread)
        for shadow in (False, True):
            await _amend_report(access, thread, now, shadow=shadow)
        await note_stance(access, thread, now)


async def _amend_report(
    access: IssueAccess, thread: Thread, now: Situation, *, shadow: bool
) -> None:
    reports, found, number = Reports(access.engine), thread.repository, thread.issue.number
    if not (stored := await asyncio.to_thread(reports.get, found.id, number, shadow=shadow)):
        if now.verdict and not (shadow or now.shadow):
            await _amend_comment_alone(access, thread, now)
        return
    report = ruled(
        stored.report, now.ruling or _lasting(stored.report.ruling, now), access.settings
    )
    if not (report.ruling or stored.report.ruling):
        return
    # GitHub comes first, since a stored ruling is what shows that there is one to take back.
    if now.has_report and not (shadow or now.shadow):
        text = await comment_text(access, thread, report, withheld=stored.withheld, has_page=True)
        shown = unasking(report) if stored.withheld else report
        await _rewrite(access, thread, now, shown, lambda _earlier: text)
    if report != stored.report:
        home = StoredRepository(found.id, None, found.full_name, found.private)
        await asyncio.to_thread(
            reports.save, home, number, report, shadow=shadow, withheld=stored.withheld
        )
    if not report.is_sensitive(private=found.private) and (failure := observed_failure(report)):
        await asyncio.to_thread(IssueIndex(access.engine, found.id).observe, number, failure)


async def _amend_comment_alone(access: IssueAccess, thread: Thread, now: Situation) -> None:
    """A comment outlives its stored report if the App is uninstalled and installed again."""
    known = Report(
        issue=Subject(title=thread.issue.title),
        created_at=thread.issue.created_at,
        base=Base(commit=""),
        issue_type="bug",
        verdict=now.verdict,
        summary="",
    )
    if (report := ruled(known, now.ruling, access.settings)).ruling:
        await _rewrite(access, thread, now, report, partial(overruled, report))


def _lasting(earlier: Ruling | None, now: Situation) -> Ruling | None:
    """A withdrawn report waits for a new one. With a broken verdict.yml, no label can be read."""
    return (
        earlier if earlier and (earlier.issue or earlier.kind == "wrong" or now.mistake) else None
    )


async def _rewrite(
    access: IssueAccess, thread: Thread, now: Situation, report: Report, text: Callable[[str], str]
) -> None:
    """`text` is given the comment's report, and returns what takes its place."""

    def change(old: CommentParts) -> CommentParts:
        return replace(old, verdict=report.verdict, report=text(old.report)) if old.report else old

    login = await access.login()
    await write_own_comment(thread, login, change)
    if not (now.mistake and report.verdict):  # The name of the label to add would be a guess.
        await set_verdict_label(thread, login, report, now.config.labels, now.verdict)
