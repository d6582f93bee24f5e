"""Adds ratings and related issues to the pipeline's report."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from bot.classification import rubric
from bot.classification.findings import Classification
from bot.scrub import Scrubber
from bot.settings import Settings
from bot.triage.reading import read
from bot.triage.snapshot import IssueSnapshot
from report_formats.model import RelatedIssue, Report, Verdict

if TYPE_CHECKING:
    from sqlalchemy import Engine


def enrich(
    report: Report,
    issue: IssueSnapshot,
    found: Classification,
    settings: Settings,
    engine: "Engine | None" = None,
    areas: Mapping[str, Sequence[str]] | None = None,
) -> Report:
    """Blocking, and safe to repeat. `areas` maps a label to its paths, as in verdict.yml."""
    reading = read(issue)
    report = report.model_copy(update={"related": _related(report, issue, found, engine)})
    update = {
        "type_reason": found.reason,
        "priority": rubric.priority(report, reading),
        "effort": rubric.effort(report, reading),
    }
    return Scrubber.for_settings(settings).report(report.model_copy(update=update))


def _related(
    report: Report, issue: IssueSnapshot, found: Classification, engine: "Engine | None"
) -> list[RelatedIssue]:
    if engine is None or found.background.repository_id is None or issue.number is None:
        return []
    # A run on files has no use for the database's libraries.
    from bot.related.failures import observed_failure
    from bot.related.finding import describe, matches
    from bot.store.issues import IssueIndex

    index = IssueIndex(engine, found.background.repository_id)
    if observed := observed_failure(report):
        index.observe(issue.number, observed)
    is_fixed = report.verdict is Verdict.ALREADY_FIXED
    return [describe(match, issue, is_fixed=is_fixed) for match in matches(index, issue, observed)]
