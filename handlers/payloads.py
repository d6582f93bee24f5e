"""The parts that webhook payloads share, cut down to what the handlers read."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

from handlers.requests import Action, Cause, IndexRequest, SlashCommand, TriageRequest

# What a database column holds. Anything else would be acknowledged, and fail in the worker.
Id = Annotated[int, Field(ge=0, lt=2**63)]
Number = Annotated[int, Field(ge=0, lt=2**31)]
_Name = Annotated[str, Field(pattern=r"^[^\x00]{1,200}$")]

# Values of `author_association`. They show a tie to the project, and prove no right.
INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")
CONTRIBUTORS = (*INSIDERS, "CONTRIBUTOR")


class User(BaseModel):
    login: _Name
    type: str = "User"

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot" or self.login.endswith("[bot]")


class Identified(BaseModel):
    id: Id


class RepositoryPayload(Identified):
    full_name: _Name
    default_branch: str | None = None


class IssuePayload(BaseModel):
    number: Number
    user: User | None = None
    author_association: str | None = None
    pull_request: dict[str, Any] | None = None


class RepositoryEvent(BaseModel):
    repository: RepositoryPayload
    sender: User
    installation: Identified | None = None  # A plain repository webhook has none.

    @property
    def place(self) -> dict[str, Any]:
        """The fields that say where a request belongs. Empty if it was not sent to an App."""
        if self.installation is None:
            return {}
        return {
            "installation_id": self.installation.id,
            "repository_id": self.repository.id,
            "repository": self.repository.full_name,
        }


class IssueEvent(RepositoryEvent):
    """Any event about one issue. On a pull request, only two commands ask for anything."""

    issue: IssuePayload

    @property
    def is_by_author(self) -> bool:
        return self.issue.user is not None and self.issue.user.login == self.sender.login

    def triage(self, cause: Cause, command: SlashCommand | None = None) -> TriageRequest | None:
        on_pull = self.issue.pull_request is not None
        suits_pull = command and command.action in (Action.TEST, Action.CANCEL)
        if (on_pull and not suits_pull) or self.sender.is_bot or not self.place:
            return None
        return TriageRequest(
            **self.place,
            number=self.issue.number,
            cause=cause,
            sender=self.sender.login,
            command=command,
            by_contributor=self.issue.author_association in CONTRIBUTORS,
            on_pull=on_pull,
        )

    def index(self) -> IndexRequest | None:
        if self.issue.pull_request is not None or not self.place:
            return None
        return IndexRequest(**self.place, number=self.issue.number, by_bot=self.sender.is_bot)
