"""The `issue_comment` event."""

from typing import Any

from handlers.commands import find_command
from handlers.payloads import Identified, IssueEvent
from handlers.requests import Cause, Command, Request


class Comment(Identified):
    body: str | None = None


class CommentEvent(IssueEvent):
    comment: Comment


def created(payload: dict[str, Any]) -> Request | None:
    event = CommentEvent.model_validate(payload)
    if found := find_command(event.comment.body or ""):
        command = Command(comment_id=event.comment.id, action=found.action, hint=found.hint)
        return event.triage(Cause.COMMAND, command)
    return event.triage(Cause.ANSWER) if event.is_by_author and event.comment.body else None
