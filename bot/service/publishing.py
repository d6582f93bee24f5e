"""The one way in which a report reaches an issue."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from bot.config.options import Labels
from bot.github.api.models import Issue
from bot.github.read.thread import Thread
from bot.github.write.comment import CommentParts, write_own_comment
from bot.github.write.draft_pull import DraftPull, may_have_pull
from bot.github.write.labels import set_verdict_label
from bot.github.write.proposal import Proposal
from bot.github.write.update import post_update
from bot.service import policy
from bot.service.access import IssueAccess, as_if_opened, read_situation
from bot.service.assessment import superseding
from bot.service.hosting import hosting_of
from bot.service.links import page_url
from bot.service.policy import Silence, Situation, Trigger
from bot.service.ratings import publish_ratings
from bot.service.retracting import unasking
from bot.service.rulings import with_ruling
from bot.service.withholding import guarded
from report_formats.comment import render
from report_formats.model import Report
from report_formats.screenshots import UNHOSTED

log = logging.getLogger(__name__)

# GitHub takes 65,536 characters. The rest is kept for the marker, the progress and a notice.
_REPORT_LIMIT = 63_000


@dataclass(frozen=True)
class Published:
    url: str | None  # The comment's. None if the report called for none.


@dataclass(frozen=True)
class Keeping:
    """How the final report is to be stored."""

    withheld: bool
    shadow: bool


async def _no_notice(_thread: Thread) -> str:
    return ""


async def publish(
    access: IssueAccess,
    proposal: Proposal,
    trigger: Trigger | None,
    labels: Labels,
    *,
    keep: Callable[[Report, Keeping], Awaitable[bool]],
    progress: str = "",
    notice: Callable[[Thread], Awaitable[str]] = _no_notice,
) -> Silence | Published:
    """Read the issue and its options again, and write what the policy allows. Safe to repeat.

    With no `trigger`, it is as if the issue had just been opened. `keep` gets the final report
    before any comment links to it, and says whether it has a page.
    `labels` serve if verdict.yml has broken since they were read. With `progress`, the report is
    an early one, and the ratings wait for the whole.
    """
    async with access.thread() as thread:
        now, login = await read_situation(access, thread), await access.login()
        trigger = trigger or await as_if_opened(thread)
        labels = labels if now.mistake else now.config.labels
        report = await with_ruling(proposal.report, thread, now, access.settings)
        report = superseding(guarded(report, thread.issue), now.verdict)
        decision = policy.decide(trigger, now, report)
        if isinstance(decision, Silence):
            withheld = policy.withholds(trigger, report, private=now.private)
            await keep(report, Keeping(withheld, now.shadow))
            return decision

        proposal = Proposal(report=report, files=proposal.files)
        if may_have_pull(proposal):
            pull = DraftPull(thread, login, access.fix_client, decision.draft_objection)
            report = await pull.propose(proposal)
        has_page = await keep(report, Keeping(decision.withheld, shadow=False))

        url = None
        if decision.comment:
            text = await comment_text(
                access, thread, report, withheld=decision.withheld, has_page=has_page
            )
            disclosed = report.is_sensitive(private=now.private) and not decision.withheld
            parts = CommentParts(report.verdict, progress, await notice(thread), text, disclosed)
            shown = unasking(report) if decision.withheld else report
            async with access.turn():
                url = await write_own_comment(
                    thread, login, lambda old: replace(parts, notice=parts.notice or old.notice)
                )
                await set_verdict_label(thread, login, shown, labels, now.verdict)
                await _tell_of_change(thread, login, shown, now, url)

        # The webhook of a label that came during these writes may have found nothing to take back.
        issue = await thread.client.get(Issue, thread.path)
        if (marked := guarded(report, issue)) != report:
            again = Proposal(report=marked)
            return await publish(
                access, again, trigger, labels, keep=keep, progress=progress, notice=notice
            )
        if not progress:
            fresh = replace(thread, issue=issue)
            await publish_ratings(fresh, login, report, access.engine, labels.for_ratings())
        return Published(url)


async def comment_text(
    access: IssueAccess, thread: Thread, report: Report, *, withheld: bool, has_page: bool
) -> str:
    home, number = thread.repository, thread.issue.number
    page = page_url(access.settings, home.id, number, private=home.private) if has_page else None
    hosting = await hosting_of(access, home, number) if page and report.screenshots else UNHOSTED
    text = render(report, limit=_REPORT_LIMIT, withhold=withheld, page_url=page, hosting=hosting)
    return text.rstrip()


async def _tell_of_change(
    thread: Thread, login: str, report: Report, now: Situation, url: str
) -> None:
    """`supersedes` outlasts the edit, so a job that is cut short after it still owes this."""
    verdict, earlier = report.verdict, report.supersedes
    if report.ruling and not report.ruling.issue:
        return  # The verdict is the maintainer's own, and no news to anyone.
    if not (verdict and now.has_report) or verdict is (earlier or now.verdict):
        return
    was = f" from {earlier.heading}" if earlier else ""
    asks = (
        ", which has a question for the reporter" if report.questions and not report.ruling else ""
    )
    commit = report.base.commit[:7]
    text = (
        f"The verdict has changed{was} to **{verdict.heading}**, at `{commit}`. "
        f"See [the report]({url}){asks}."
    )
    value = f"{verdict}@{commit}"
    await post_update(thread.client, thread.path, login, topic="verdict", value=value, text=text)
