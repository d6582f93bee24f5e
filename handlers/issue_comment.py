"""The `issue_comment` event."""

from typing import Any

from pydantic import AwareDatetime

from handlers.commands import find_command
from handlers.payloads import INSIDERS, Identified, IssueEvent
from handlers.requests import Cause, Request, SlashCommand


class CommentPayload(Identified):
    body: str | None = None
    author_association: str | None = None
    created_at: AwareDatetime | None = None


class CommentEvent(IssueEvent):
    comment: CommentPayload


def created(payload: dict[str, Any]) -> Request | None:
    event = CommentEvent.model_validate(payload)
    on_pull = event.issue.pull_request is not None
    if found := find_command(event.comment.body or "", event.repository.full_name, on_pull=on_pull):
        comment = event.comment
        command = SlashCommand(
            comment_id=comment.id, written_at=comment.created_at, **found._asdict()
        )
        return event.triage(Cause.COMMAND, command)
    if not event.comment.body:
        return None
    if event.is_by_author:
        return event.triage(Cause.ANSWER)
    return event.triage(Cause.DECISION) if event.comment.author_association in INSIDERS else None
