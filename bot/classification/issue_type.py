"""The type of an issue, which decides whether it is investigated."""

from typing import TYPE_CHECKING

from bot.classification.findings import Background, Classification
from bot.settings import Settings
from bot.triage.classify import by_rules
from bot.triage.reading import read
from bot.triage.snapshot import IssueSnapshot

if TYPE_CHECKING:
    from sqlalchemy import Engine


def classify_issue(
    issue: IssueSnapshot,
    settings: Settings,
    background: Background | None = None,
    engine: "Engine | None" = None,
) -> Classification:
    """Blocks while it learns from the repository's issues, or asks the model."""
    background = background or Background()
    issue = background.as_people_left(issue)
    kind, _, reason = by_rules(issue, read(issue))
    return Classification(issue_type=kind, reason=reason, background=background)
