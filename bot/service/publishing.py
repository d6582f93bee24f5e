"""The one way in which a report reaches an issue."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from sqlalchemy import Engine

from bot.config.options import Labels
from bot.github.api.models import Issue, Repository
from bot.github.read.thread import Thread
from bot.github.write.comment import CommentParts, write_own_comment
from bot.github.write.draft_pull import DraftPull, may_have_pull
from bot.github.write.labels import set_verdict_label
from bot.github.write.proposal import Proposal
from bot.issue.sensitivity import suspects_vulnerability
from bot.issue.snapshot import IssueSnapshot
from bot.service import policy
from bot.service.access import IssueAccess, read_situation
from bot.service.assessment import superseding
from bot.service.links import page_url
from bot.service.policy import Silence, Trigger
from bot.service.ratings import publish_ratings
from bot.store.reports import Reports, StoredRepository
from report_formats.comment import render
from report_formats.model import Report

# GitHub takes 65,536 characters. The rest is kept for the marker, the progress and a notice.
_REPORT_LIMIT = 63_000


@dataclass(frozen=True)
class Published:
    url: str | None  # The comment's. None if the report called for none.


async def _no_notice(_thread: Thread) -> str:
    return ""


async def publish(
    access: IssueAccess,
    proposal: Proposal,
    trigger: Trigger,
    labels: Labels,
    *,
    keep: Callable[[Report, bool], Awaitable[None]],
    has_page: bool = False,
    progress: str = "",
    notice: Callable[[Thread], Awaitable[str]] = _no_notice,
) -> Silence | Published:
    """Read the issue and its options again, and write what the policy allows. Safe to repeat.

    `keep` gets the final report, and whether it is withheld, before any comment links to it.
    `labels` serve if verdict.yml has broken since they were read. With `progress`, the report is
    an early one, and the ratings wait for the whole.
    """
    async with access.thread() as thread:
        now, login = await read_situation(access, thread), await access.login()
        labels = labels if now.mistake else now.config.labels
        report = superseding(guarded(proposal.report, thread.issue), now.verdict)
        decision = policy.decide(trigger, now, report)
        if isinstance(decision, Silence):
            await keep(report, policy.withholds(trigger, report, private=now.private))
            return decision

        proposal = Proposal(report=report, files=proposal.files)
        if may_have_pull(proposal):
            pull = DraftPull(thread, login, access.fix_client, decision.draft_objection)
            report = await pull.propose(proposal)
        await keep(report, decision.withheld)

        url = None
        if decision.comment:
            home = thread.repository
            page = page_url(access.settings, home.id, thread.issue.number, private=home.private)
            text = render(
                report,
                limit=_REPORT_LIMIT,
                withhold=decision.withheld,
                page_url=page if has_page else None,
            )
            parts = CommentParts(report.verdict, progress, await notice(thread), text.rstrip())
            # A withheld comment asks nothing, so its label must not.
            shown = report.model_copy(update={"questions": []}) if decision.withheld else report
            async with access.turn():
                url = await write_own_comment(
                    thread, login, lambda old: replace(parts, notice=parts.notice or old.notice)
                )
                await set_verdict_label(thread, login, shown, labels)
        if not progress:
            await publish_ratings(thread, login, report, access.engine, labels.for_ratings())
        return Published(url)


def withhold_stored(engine: Engine, home: Repository, issue: Issue) -> None:
    """Take a report's page away once its issue is marked as a vulnerability."""
    reports, stored_home = (
        Reports(engine),
        StoredRepository(home.id, None, home.full_name, home.private),
    )
    for shadow in (False, True):
        stored = reports.get(home.id, issue.number, shadow=shadow)
        if stored and (report := guarded(stored.report, issue)) != stored.report:
            withheld = policy.withholds(policy.UNASKED, report, private=home.private)
            reports.save(stored_home, issue.number, report, shadow=shadow, withheld=withheld)


def guarded(report: Report, issue: Issue) -> Report:
    """An issue may be marked as a vulnerability long after its report was made."""
    labels = tuple(label.name for label in issue.labels)
    now = IssueSnapshot(title=issue.title, body=issue.body or "", labels=labels)
    if report.suspected_vulnerability or not suspects_vulnerability(now):
        return report
    # The areas were chosen by the cause, and would give it away.
    return report.model_copy(update={"suspected_vulnerability": True, "areas": []})
