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
    return IssueEvent.model_validate(payload).index()


def classified(payload: dict[str, Any]) -> Request | None:
    """Verdict's own labels come back as events, and teach it nothing."""
    event = IssueEvent.model_validate(payload)
    return None if event.sender.is_bot else event.index()
