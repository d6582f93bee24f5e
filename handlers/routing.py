"""Which handler reads which event."""

from collections.abc import Callable
from typing import Any

from handlers import installation, issue_comment, issues, pull_request, repository
from handlers.requests import Request

# Those that an App must subscribe to. The installation events come unasked.
EVENTS = ("issues", "issue_comment", "pull_request", "repository")

_HANDLERS: dict[tuple[str, str], Callable[[dict[str, Any]], Request | None]] = {
    ("issues", "opened"): issues.opened,
    ("issues", "reopened"): issues.reopened,
    ("issues", "edited"): issues.edited,
    ("issues", "closed"): issues.changed,
    ("issues", "deleted"): issues.changed,
    ("issues", "transferred"): issues.changed,
    ("issues", "labeled"): issues.changed,
    ("issues", "unlabeled"): issues.changed,
    ("issues", "typed"): issues.changed,
    ("issues", "untyped"): issues.changed,
    ("issue_comment", "created"): issue_comment.created,
    ("pull_request", "closed"): pull_request.closed,
    ("repository", "privatized"): repository.visibility_changed,
    ("repository", "publicized"): repository.visibility_changed,
    ("repository", "deleted"): repository.deleted,
    ("installation", "deleted"): installation.deleted,
    ("installation_repositories", "removed"): installation.repositories_removed,
}


def is_handled(event: str, action: str | None) -> bool:
    return (event, str(action)) in _HANDLERS


def route(event: str, payload: object) -> Request | None:
    """The work that a delivery asks for, if any. Raises ValueError for a malformed payload."""
    if not isinstance(payload, dict):
        raise ValueError("the payload is not a JSON object")
    handler = _HANDLERS.get((event, str(payload.get("action"))))
    return handler(payload) if handler else None
