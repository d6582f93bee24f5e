"""An issue as it stood at one moment: all the pipeline knows of it. Every string is untrusted."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Comment(_Frozen):
    """A comment by a person. Those of bots, Verdict's own among them, are never in a snapshot."""

    body: str
    role: Literal["author", "maintainer", "other"]


class LinkedPullRequest(_Frozen):
    """A pull request of the same repository that the issue's timeline names."""

    number: int
    title: str
    url: str
    state: Literal["open", "closed", "merged"]
    merge_commit: str | None = None  # Set only once it is merged.
    closes_issue: bool = False  # False for a mere mention.
    linked_by_maintainer: bool = False
    files: tuple[str, ...] = ()
    patch: str = ""  # A unified diff, perhaps cut short. It is read, and never applied.


class IssueSnapshot(_Frozen):
    title: str
    body: str
    comments: tuple[Comment, ...] = ()
    author_is_maintainer: bool = False
    labels: tuple[str, ...] = ()
    type_name: str | None = None  # GitHub's issue type, if someone set it.
    pull_requests: tuple[LinkedPullRequest, ...] = ()
    created_at: datetime | None = None
    reopened: bool = False
    number: int | None = None
    url: str | None = None
    repository: str | None = None  # OWNER/REPO
    repository_url: str | None = None
    private: bool = False
    not_seen: tuple[str, ...] = ()  # One sentence for each thing that could not be read.

    @property
    def maintainers_comments(self) -> list[Comment]:
        roles = ("maintainer", "author") if self.author_is_maintainer else ("maintainer",)
        return [comment for comment in self.comments if comment.role in roles]
