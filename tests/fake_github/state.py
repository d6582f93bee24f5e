"""What the fake GitHub holds. Tests set it up and read it back directly."""

import itertools
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

TIME = "2026-01-05T10:00:00Z"  # Of whatever a test set up without saying when.
_ids = itertools.count(1000)


def new_id():
    return next(_ids)


def now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass
class Comment:
    author: str | None
    body: str
    id: int = field(default_factory=new_id)
    reactions: list[str] = field(default_factory=list)
    created_at: str = TIME


@dataclass
class Pull:
    """What a pull request has beyond an issue."""

    merged: bool = False
    merge_commit: str = "f" * 40
    base: str = "main"
    head: str = "topic"
    fork: "Repository | None" = None  # Where `head` is, if not in the same repository.
    draft: bool = False
    files: dict[str, str | None] = field(default_factory=dict)  # Path to its patch.
    pushed_at: str = TIME  # When `head` last moved.


@dataclass
class Event:
    kind: str
    actor: str = "maintainer"
    source: "Issue | None" = None  # What mentioned, closed or was connected to the issue.
    commit: str | None = None
    name: str | None = None  # Of the label or type.
    created_at: str = TIME


@dataclass(eq=False)
class Issue:
    repository: "Repository"
    number: int
    title: str
    body: str | None
    author: str | None
    state: str = "open"
    type: str | None = None
    locked: bool = False
    deleted: bool = False
    moved_to: "Issue | None" = None
    pull: Pull | None = None
    labels: list[str] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    closing_pulls: list["Issue"] = field(default_factory=list)
    id: int = field(default_factory=new_id)
    state_reason: str | None = None
    created_at: str = TIME
    updated_at: str = TIME
    extra: dict = field(default_factory=dict)  # State that belongs to a routes_*.py.

    def add_comment(self, author, body):
        self.updated_at = now()
        self.comments.append(Comment(author, body, created_at=self.updated_at))
        return self.comments[-1]

    def _record(self, kind, actor, **more):
        self.updated_at = now()
        self.events.append(Event(kind, actor, created_at=self.updated_at, **more))

    def label(self, name, actor="maintainer"):
        name = self.repository.label_named(name) or name
        self.repository.labels.setdefault(name, {})
        if name not in self.labels:
            self.labels.append(name)
            self._record("labeled", actor, name=name)

    def unlabel(self, name, actor="maintainer"):
        self.labels.remove(name)
        self._record("unlabeled", actor, name=name)

    def set_type(self, name, actor="maintainer"):
        if name != self.type:
            change = "changed" if name and self.type else "added" if name else "removed"
            self._record(f"issue_type_{change}", actor, name=name or self.type)
            self.type = name

    def edit(self, **fields):
        vars(self).update(fields, updated_at=now())

    def close(self, actor="maintainer", reason="completed", **more):
        self.state, self.state_reason = "closed", reason
        self._record("closed", actor, **more)

    def reopen(self, actor="maintainer"):
        self.state, self.state_reason = "open", "reopened"
        self._record("reopened", actor)

    def lock(self, actor="maintainer"):
        self.locked = True
        self._record("locked", actor)

    def delete(self):
        self.deleted = True

    def transfer(self, repository, actor="maintainer"):
        """Return the issue at its new place, to which its comments have moved."""
        self.moved_to = repository.add_issue(self.title, self.body, self.author)
        self.moved_to.comments, self.comments = self.comments, []
        self.moved_to._record("transferred", actor)
        return self.moved_to

    def comments_by(self, author):
        return [comment for comment in self.comments if comment.author == author]


@dataclass(eq=False)
class Repository:
    full_name: str
    private: bool = False
    default_branch: str = "main"
    code: Path | None = None  # A real git repository, for the routes that need one.
    has_drafts: bool = True
    former_names: list[str] = field(default_factory=list)
    roles: dict[str, str] = field(default_factory=lambda: {"maintainer": "admin"})
    labels: dict[str, dict] = field(default_factory=dict)  # Name to colour and description.
    issues: dict[int, Issue] = field(default_factory=dict)
    id: int = field(default_factory=new_id)
    files: dict[str, str] = field(default_factory=dict)  # For the contents API, ahead of `code`.
    extra: dict = field(default_factory=dict)  # State that belongs to a routes_*.py.

    def add_issue(self, title="It breaks", body="Steps.", author="reporter", **more):
        number = len(self.issues) + 1
        self.issues[number] = Issue(self, number, title, body, author, **more)
        return self.issues[number]

    def add_pull(self, title="Mend it", body="", *, state=None, **more):
        pull = Pull(**more)
        state = state or ("closed" if pull.merged else "open")
        return self.add_issue(title, body, "contributor", state=state, pull=pull)

    def tip(self, branch):
        """The branch's commit in `code`, or zeros."""
        ref = self.code and self.code / ".git/refs/heads" / branch
        return ref.read_text().strip() if ref and ref.is_file() else "0" * 40

    def rename(self, full_name):
        self.former_names.append(self.full_name)
        self.full_name = full_name

    def label_named(self, name):
        return next((known for known in self.labels if known.lower() == name.lower()), None)


@dataclass
class Grant:
    """What a token may do. None stands for everything."""

    login: str
    permissions: dict[str, str] | None = None
    repository_ids: list[int] | None = None
    expires: float = float("inf")


@dataclass
class Call:
    method: str
    path: str
    body: object
    token: str | None
    status: int | None = None

    def __str__(self):
        return f"{self.method} {self.path}"
