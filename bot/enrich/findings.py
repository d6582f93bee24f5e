"""What passes between the steps of classification. The queue stores it as JSON."""

import textwrap
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from bot.issue.snapshot import IssueSnapshot
from report_formats.model import Cost, IssueType


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True)


class Background(_Stored):
    """What GitHub says beyond the issue itself. The default stands for no GitHub."""

    repository_id: int | None = None
    labels: tuple[str, ...] | None = None  # All that the repository has.
    names: dict[str, str] = {}  # `labels` in verdict.yml, by keys such as `priority_high`.
    own_labels: tuple[str, ...] = ()  # Those on the issue that Verdict put there.
    own_type: bool = False

    def as_people_left(self, issue: IssueSnapshot) -> IssueSnapshot:
        """Or an earlier guess would pass for a maintainer's word."""
        labels = tuple(label for label in issue.labels if label not in self.own_labels)
        type_name = None if self.own_type else issue.type_name
        return issue.model_copy(update={"labels": labels, "type_name": type_name})


class ModelRatings(_Stored):
    """The issue's classification. Each reason is one short sentence."""

    issue_type: Literal["bug", "feature", "question", "unsure"]
    type_reason: str
    priority: Literal["High", "Medium", "Low"] | None = None
    priority_reason: str = ""
    effort: Literal["High", "Medium", "Low"] | None = None
    effort_reason: str = ""
    areas: dict[str, str] = Field(default={}, description="An area label, to its reason.")


def model_says(reason: str) -> str:
    """A model's reason, on one line, and marked as a model's."""
    return (
        f"The model's view: {textwrap.shorten(reason, 200, placeholder='…') or 'no reason given.'}"
    )


class Consultation(_Stored):
    opinion: ModelRatings | None  # None if the model gave no usable answer.
    cost: Cost


class Classification(_Stored):
    issue_type: IssueType
    reason: str
    background: Background = Background()
    consultation: Consultation | None = None
