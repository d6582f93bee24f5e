"""The `pull_request` event."""

from typing import Any

from pydantic import BaseModel

from handlers.payloads import Number, RepositoryEvent
from handlers.requests import MergeRequest, Request


class BranchPayload(BaseModel):
    ref: str


class PullPayload(BaseModel):
    number: Number
    merged: bool | None = None
    base: BranchPayload


class PullRequestEvent(RepositoryEvent):
    pull_request: PullPayload


def closed(payload: dict[str, Any]) -> Request | None:
    """A bot's merge counts, since a merge queue is one."""
    event = PullRequestEvent.model_validate(payload)
    pull = event.pull_request
    if not (event.place and pull.merged and event.repository.default_branch == pull.base.ref):
        return None
    return MergeRequest(**event.place, number=pull.number, sender=event.sender.login)
