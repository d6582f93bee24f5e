"""Which handler reads which event."""

from collections.abc import Callable
from typing import Any

from handlers import issue_comment, issues
from handlers.requests import TriageRequest

_HANDLERS: dict[tuple[str, str], Callable[[dict[str, Any]], TriageRequest | None]] = {
    ("issues", "opened"): issues.opened,
    ("issue_comment", "created"): issue_comment.created,
}


def route(event: str, payload: object) -> TriageRequest | None:
    """The work that a delivery asks for, if any. Raises ValueError for a malformed payload."""
    if not isinstance(payload, dict):
        raise ValueError("the payload is not a JSON object")
    handler = _HANDLERS.get((event, str(payload.get("action"))))
    return handler(payload) if handler else None
