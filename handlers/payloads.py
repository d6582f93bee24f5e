"""The parts that webhook payloads share, cut down to what the handlers read."""

from typing import Any

from pydantic import BaseModel

from handlers.requests import Command, TriageRequest


class User(BaseModel):
    login: str
    type: str = "User"

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot" or self.login.endswith("[bot]")


class Installation(BaseModel):
    id: int


class Repository(BaseModel):
    id: int
    full_name: str


class Issue(BaseModel):
    number: int
    pull_request: dict[str, Any] | None = None


class IssueEvent(BaseModel):
    """Any event about one issue."""

    issue: Issue
    repository: Repository
    sender: User
    installation: Installation | None = None  # A plain repository webhook has none.

    def request(self, command: Command | None = None) -> TriageRequest | None:
        """Ask for a triage, unless this is a pull request, a bot's doing or not sent to an App."""
        if self.issue.pull_request is not None or self.sender.is_bot or not self.installation:
            return None
        return TriageRequest(
            installation_id=self.installation.id,
            repository_id=self.repository.id,
            repository=self.repository.full_name,
            number=self.issue.number,
            command=command,
        )
