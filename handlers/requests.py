"""What a delivery asks for. Requests outlive upgrades in the queue: new fields need defaults."""

from enum import StrEnum

from pydantic import BaseModel, ConfigDict


class Action(StrEnum):
    """What a command asks for. Each value is the word that follows `/triage`."""

    RUN = ""
    FIX = "fix"


class Command(BaseModel):
    """A `/triage` comment. Whether its writer may give commands has not been checked yet."""

    model_config = ConfigDict(frozen=True)

    login: str
    comment_id: int
    action: Action = Action.RUN


class TriageRequest(BaseModel):
    """Names an issue and holds none of its text, which may be stale by the time a job starts."""

    model_config = ConfigDict(frozen=True)

    installation_id: int
    repository_id: int
    repository: str  # OWNER/REPO at the time of the event.
    number: int
    command: Command | None = None  # None for an automatic run.

    def __str__(self) -> str:
        return f"{self.repository}#{self.number}"
