"""Takes back what was posted on an issue that has since been marked as a vulnerability."""

import asyncio
import logging
from dataclasses import replace

from bot.github.api.errors import RefusedError
from bot.github.read.thread import Thread
from bot.github.write.comment import write_own_comment
from bot.github.write.labels import set_verdict_label
from bot.github.write.pull_answer import retract_pull_answers
from bot.issue.sensitivity import is_security_label
from bot.service.access import IssueAccess, read_situation
from bot.service.withholding import is_labelled_since
from bot.store.reports import Reports, StoredRepository
from report_formats.comment import heading_only, render
from report_formats.model import Report, Verdict

log = logging.getLogger(__name__)


async def retract(access: IssueAccess, *, shadow: bool = False) -> None:
    """Cut a marked issue's comment down to its verdict, if its report is withheld. Safe to repeat.

    It says nothing new, so only shadow mode forbids it. `shadow` is where the report is kept.
    """
    # Within the turn, so that what a maintainer has just had published is not undone.
    async with access.thread() as thread, access.turn():
        reports, found, number = Reports(access.engine), thread.repository, thread.issue.number
        stored = await asyncio.to_thread(reports.get, found.id, number, shadow=shadow)
        if found.private or (stored and not stored.report.suspected_vulnerability):
            return
        if not stored:
            await _retract_unstored(access, thread)
            return
        # A label is a later word than the command that had the report published.
        if is_later := await is_labelled_since(thread, stored.report):
            home = StoredRepository(found.id, None, found.full_name, found.private)
            await asyncio.to_thread(
                reports.save, home, number, stored.report, shadow=shadow, withheld=True
            )
        elif not stored.withheld:
            return
        now, login = await read_situation(access, thread), await access.login()
        if now.shadow or (now.disclosed and not is_later) or not now.has_report:
            return
        report = unasking(stored.report).model_copy(update={"verdict": now.verdict})
        text = render(report, withhold=True).rstrip()
        await write_own_comment(
            thread, login, lambda old: replace(old, report=old.report and text, disclosed=False)
        )
        if now.verdict is Verdict.INCONCLUSIVE and not now.mistake:
            await set_verdict_label(thread, login, report, now.config.labels, now.verdict)
        await _retract_answers(access, thread)


async def _retract_unstored(access: IssueAccess, thread: Thread) -> None:
    """A comment outlasts its report when the App is installed again or a database is lost."""
    now = await read_situation(access, thread)
    is_labelled = any(is_security_label(label.name) for label in thread.issue.labels)
    if now.shadow or not now.has_report or (now.disclosed and not is_labelled):
        return
    await write_own_comment(
        thread,
        await access.login(),
        lambda old: replace(old, report=old.report and heading_only(old.report), disclosed=False),
    )
    await _retract_answers(access, thread)


async def _retract_answers(access: IssueAccess, thread: Thread) -> None:
    try:
        await retract_pull_answers(thread, await access.login(), access.pull_client)
    except RefusedError as error:
        log.warning("An answer on a pull request may still show the test's output. %s", error)


def unasking(report: Report) -> Report:
    """A withheld comment asks nothing, so its label must not."""
    return report.model_copy(update={"questions": []})
