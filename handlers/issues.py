"""The `issues` event. A triage request from here updates the index too."""

from typing import Any

from handlers.payloads import IssueEvent
from handlers.requests import Cause, Request


def opened(payload: dict[str, Any]) -> Request | None:
    event = IssueEvent.model_validate(payload)
    return event.triage(Cause.OPENED) or event.index()


def reopened(payload: dict[str, Any]) -> Request | None:
    event = IssueEvent.model_validate(payload)
    return event.triage(Cause.REOPENED) or event.index()


def edited(payload: dict[str, Any]) -> Request | None:
    event = IssueEvent.model_validate(payload)
    return (event.triage(Cause.EDIT) if event.is_by_author else None) or event.index()


def changed(payload: dict[str, Any]) -> Request | None:
    """A bot's change counts too, since a labeller may mark the issue as a vulnerability."""
    return IssueEvent.model_validate(payload).index()
