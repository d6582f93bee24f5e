"""Type, priority, effort and areas: `classify_issue` before the pipeline, `enrich` after it."""

from bot.classification.enriching import enrich
from bot.classification.findings import Background, Classification
from bot.classification.issue_type import classify_issue

__all__ = ["Background", "Classification", "classify_issue", "enrich"]
