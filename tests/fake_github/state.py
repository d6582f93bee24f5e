"""What the fake GitHub holds. Tests set it up and read it back directly."""

import itertools
from dataclasses import dataclass, field
from pathlib import Path

_ids = itertools.count(1000)


def new_id():
    return next(_ids)


@dataclass
class Comment:
    author: str | None
    body: str
    id: int = field(default_factory=new_id)
    reactions: list[str] = field(default_factory=list)


@dataclass
class Pull:
    """What a pull request has beyond an issue."""

    merged: bool = False
    merge_commit: str = "f" * 40  # GitHub gives an open pull request one too.
    base: str = "main"
    head: str = "topic"
    fork: "Repository | None" = None  # Where `head` is, if not in the same repository.
    draft: bool = False
    files: dict[str, str | None] = field(default_factory=dict)  # Path to its patch.


@dataclass
class Event:
    kind: str
    actor: str = "maintainer"
    source: "Issue | None" = None  # What mentioned, closed or was connected to the issue.
    commit: str | None = None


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

    def add_comment(self, author, body):
        self.comments.append(Comment(author, body))
        return self.comments[-1]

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

    def add_issue(self, title="It breaks", body="Steps.", author="reporter", **more):
        number = len(self.issues) + 1
        self.issues[number] = Issue(self, number, title, body, author, **more)
        return self.issues[number]

    def add_pull(self, title="Mend it", body="", *, state=None, **more):
        pull = Pull(**more)
        state = state or ("closed" if pull.merged else "open")
        return self.add_issue(title, body, "contributor", state=state, pull=pull)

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
class Fault:
    """Spoils the next `times` requests whose "METHOD /path" matches `pattern`."""

    pattern: str
    status: int | None  # None drops the connection.
    times: float = 1
    message: str = "Something went wrong"
    document: object = None  # Sent in place of an error with `message`.
    headers: dict[str, str] = field(default_factory=dict)
    after_effect: bool = False  # The request takes effect, and only its answer is spoiled.


@dataclass
class Call:
    method: str
    path: str
    body: object
    token: str | None
    status: int | None = None

    def __str__(self):
        return f"{self.method} {self.path}"
