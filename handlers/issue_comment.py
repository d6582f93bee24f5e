"""The `issue_comment` event."""

from typing import Any

from pydantic import BaseModel

from handlers.commands import find_command
from handlers.payloads import IssueEvent
from handlers.requests import Command, TriageRequest


class Comment(BaseModel):
    id: int
    body: str | None = None


class CommentEvent(IssueEvent):
    comment: Comment


def created(payload: dict[str, Any]) -> TriageRequest | None:
    event = CommentEvent.model_validate(payload)
    action = find_command(event.comment.body or "")
    if action is None:
        return None
    return event.request(
        Command(login=event.sender.login, comment_id=event.comment.id, action=action)
    )
