"""The `repository` event."""

from typing import Any

from handlers.payloads import RepositoryEvent
from handlers.requests import RemovalRequest, Request, VisibilityRequest


def visibility_changed(payload: dict[str, Any]) -> Request | None:
    event = RepositoryEvent.model_validate(payload)
    return VisibilityRequest(**event.place) if event.place else None


def deleted(payload: dict[str, Any]) -> Request | None:
    event = RepositoryEvent.model_validate(payload)
    if event.installation is None:
        return None
    return RemovalRequest(
        installation_id=event.installation.id, repository_ids=(event.repository.id,)
    )
