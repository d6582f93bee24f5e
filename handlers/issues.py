"""The `issues` event."""

from typing import Any

from handlers.payloads import IssueEvent
from handlers.requests import TriageRequest


def opened(payload: dict[str, Any]) -> TriageRequest | None:
    return IssueEvent.model_validate(payload).request()
