"""An issue may be marked as a vulnerability long after its report was made."""

from sqlalchemy import Engine

from bot.github.api.models import Issue
from bot.github.read.thread import Thread
from bot.issue.sensitivity import is_security_label, suspects_vulnerability
from bot.issue.snapshot import IssueSnapshot
from bot.store.issues import IssueIndex
from bot.store.reports import Reports, StoredRepository
from report_formats.model import Report


def is_marked_vulnerable(issue: Issue) -> bool:
    labels = tuple(label.name for label in issue.labels)
    return suspects_vulnerability(
        IssueSnapshot(title=issue.title, body=issue.body or "", labels=labels)
    )


async def is_labelled_since(thread: Thread, report: Report) -> bool:
    """Whether the issue has a security label that is newer than the report."""
    present = {label.name for label in thread.issue.labels if is_security_label(label.name)}
    return any(
        event.created_at and event.created_at > report.created_at
        for event in (await thread.timeline() if present else [])
        if event.event == "labeled" and event.label and event.label.name in present
    )


def guarded(report: Report, issue: Issue) -> Report:
    if report.suspected_vulnerability or not is_marked_vulnerable(issue):
        return report
    # The areas were chosen by the cause, and would give it away.
    return report.model_copy(update={"suspected_vulnerability": True, "areas": []})


def withhold_stored(
    engine: Engine, home: StoredRepository, issue: Issue, *, even_if_private: bool = False
) -> None:
    """Take away a marked issue's page, and the failure that other issues are compared with.

    A report that knew of the mark is left as it is, since a maintainer may have published it.
    """
    if not is_marked_vulnerable(issue):
        return
    if not home.private:
        IssueIndex(engine, home.repository_id).observe(issue.number, None)
    reports, withheld = Reports(engine), even_if_private or not home.private
    for shadow in (False, True):
        stored = reports.get(home.repository_id, issue.number, shadow=shadow)
        if stored and not stored.report.suspected_vulnerability:
            report = guarded(stored.report, issue)
            reports.save(home, issue.number, report, shadow=shadow, withheld=withheld)
