"""The `installation` and `installation_repositories` events."""

from typing import Any

from pydantic import BaseModel

from handlers.payloads import Identified
from handlers.requests import RemovalRequest, Request


class InstallationEvent(BaseModel):
    installation: Identified
    repositories: list[Identified] | None = None
    repositories_removed: list[Identified] = []


def deleted(payload: dict[str, Any]) -> Request:
    event = InstallationEvent.model_validate(payload)
    ids = tuple(repository.id for repository in event.repositories or [])
    return RemovalRequest(
        installation_id=event.installation.id, repository_ids=ids, uninstalled=True
    )


def repositories_removed(payload: dict[str, Any]) -> Request | None:
    event = InstallationEvent.model_validate(payload)
    if ids := tuple(repository.id for repository in event.repositories_removed):
        return RemovalRequest(installation_id=event.installation.id, repository_ids=ids)
    return None
