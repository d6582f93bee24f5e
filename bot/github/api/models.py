"""GitHub's REST objects, cut down to what Verdict reads."""

from datetime import datetime
from typing import Any, Literal

from pydantic import AliasPath, AwareDatetime, BaseModel, Field, SecretStr

from handlers.payloads import User


class AppProfile(BaseModel):
    slug: str


class AccessToken(BaseModel):
    token: SecretStr
    expires_at: AwareDatetime


class DeliveryAttempt(BaseModel):
    """One try at a delivery. A redelivery has the same `guid`."""

    id: int
    guid: str
    delivered_at: AwareDatetime
    status: str
    status_code: int | None = None
    event: str
    action: str | None = None

    @property
    def arrived(self) -> bool:
        return 200 <= (self.status_code or 0) < 300

    @property
    def was_redirected(self) -> bool:
        """GitHub counts such a delivery as received, though it follows no redirect."""
        return 300 <= (self.status_code or 0) < 400


class Repository(BaseModel):
    id: int
    full_name: str
    html_url: str
    private: bool
    default_branch: str


class Label(BaseModel):
    name: str
    archived_at: datetime | None = None


class OfferedType(BaseModel):
    name: str
    is_enabled: bool = True


class Issue(BaseModel):
    number: int
    title: str
    body: str | None = None
    user: User | None = None
    state: str = "open"
    state_reason: str | None = None
    author_association: str | None = None
    comments: int = 0
    locked: bool = False
    labels: list[Label] = []
    type: OfferedType | None = None
    created_at: datetime
    updated_at: datetime | None = None
    closed_at: datetime | None = None
    html_url: str
    repository_url: str
    pull_request: dict[str, Any] | None = None

    def is_in(self, repository: Repository) -> bool:
        return self.repository_url.lower().endswith(f"/repos/{repository.full_name.lower()}")


class SearchHits(BaseModel):
    items: list[Issue]
    incomplete_results: bool = False


class IssueComment(BaseModel):
    id: int
    body: str | None = None
    user: User | None = None
    html_url: str
    created_at: datetime


class MentionSource(BaseModel):
    issue: Issue | None = None


class TimelineEvent(BaseModel):
    """An event of any kind, those that GitHub has yet to invent included."""

    event: str | None = None
    actor: User | None = None
    label: Label | None = None
    commit_id: str | None = None
    created_at: datetime | None = None
    source: MentionSource | None = None


class RepositoryId(BaseModel):
    id: int


class Branch(BaseModel):
    ref: str
    repo: RepositoryId | None = None  # None for a fork that has been deleted.


class PullRequest(BaseModel):
    number: int
    title: str
    body: str | None = None
    html_url: str
    state: Literal["open", "closed"]
    user: User | None = None
    base: Branch
    head: Branch
    merged: bool | None = None

    def is_from(self, repository: Repository, branch: str) -> bool:
        return self.head == Branch(ref=branch, repo=RepositoryId(id=repository.id))


class ChangedFile(BaseModel):
    filename: str
    previous_filename: str | None = None
    patch: str | None = None  # Missing for a binary or very large file.


class Permission(BaseModel):
    permission: str
    role_name: str | None = None
    user_id: int | None = Field(None, validation_alias=AliasPath("user", "id"))
    triage: bool = Field(False, validation_alias=AliasPath("user", "permissions", "triage"))

    @property
    def can_write(self) -> bool:
        return self.permission in ("admin", "write")

    @property
    def can_triage(self) -> bool:
        # The triage role has the permission "read", and a custom role can have any name.
        roles = ("admin", "maintain", "write", "triage")
        return self.can_write or self.role_name in roles or self.triage
