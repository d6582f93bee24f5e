"""GitHub's REST objects, cut down to what Verdict reads."""

from datetime import datetime
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel, Field, SecretStr

from handlers.payloads import User


class AppProfile(BaseModel):
    slug: str


class AccessToken(BaseModel):
    token: SecretStr
    expires_at: AwareDatetime


class Repository(BaseModel):
    id: int
    full_name: str
    html_url: str
    private: bool
    default_branch: str


class Label(BaseModel):
    name: str
    archived_at: datetime | None = None


class IssueType(BaseModel):
    name: str
    is_enabled: bool = True


class Issue(BaseModel):
    number: int
    title: str
    body: str | None = None
    user: User | None = None
    state: str = "open"
    state_reason: str | None = None
    locked: bool = False
    labels: list[Label] = []
    type: IssueType | None = None
    created_at: datetime
    updated_at: datetime | None = None
    closed_at: datetime | None = None
    html_url: str
    repository_url: str
    pull_request: dict[str, Any] | None = None

    def is_in(self, repository: Repository) -> bool:
        return self.repository_url.lower().endswith(f"/repos/{repository.full_name.lower()}")


class Comment(BaseModel):
    id: int
    body: str | None = None
    user: User | None = None
    html_url: str


class Source(BaseModel):
    issue: Issue | None = None


class TimelineEvent(BaseModel):
    """An event of any kind, those that GitHub has yet to invent included."""

    event: str | None = None
    actor: User | None = None
    label: Label | None = None
    commit_id: str | None = None
    source: Source | None = None


class Home(BaseModel):
    id: int


class Branch(BaseModel):
    ref: str
    repo: Home | None = None  # None for a fork that has been deleted.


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
    merge_commit_sha: str | None = None  # A throwaway test merge until `merged` is true.

    def is_from(self, repository: Repository, branch: str) -> bool:
        return self.head == Branch(ref=branch, repo=Home(id=repository.id))


class ChangedFile(BaseModel):
    filename: str
    previous_filename: str | None = None
    patch: str | None = None  # Missing for a binary or very large file.


class Abilities(BaseModel):
    triage: bool = False


class Collaborator(BaseModel):
    permissions: Abilities = Field(default_factory=Abilities)


class Permission(BaseModel):
    permission: str
    role_name: str | None = None
    user: Collaborator | None = None

    @property
    def can_write(self) -> bool:
        return self.permission in ("admin", "write")

    @property
    def can_triage(self) -> bool:
        # The triage role has the permission "read", and a custom role can have any name.
        return (
            self.can_write
            or self.role_name in ("admin", "maintain", "write", "triage")
            or (self.user is not None and self.user.permissions.triage)
        )
