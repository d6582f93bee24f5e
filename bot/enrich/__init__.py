"""Type, priority, effort and areas: `classify_issue` before the pipeline, `enrich` after it."""

from bot.enrich.enriching import enrich
from bot.enrich.findings import Background, Classification
from bot.enrich.issue_type import classify_issue

__all__ = ["Background", "Classification", "classify_issue", "enrich"]
