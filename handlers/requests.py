"""What a delivery asks for. Requests outlive upgrades in the queue: new fields need defaults.

They hold none of an issue's text, which may be stale by the time a job starts.
"""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter


class Action(StrEnum):
    """What a command asks for. Each value is the word that follows `/triage`."""

    RUN = ""
    BISECT = "bisect"
    FIX = "fix"
    CANCEL = "cancel"
    HELP = "help"
    WRONG = "wrong"
    INTENDED = "intended"
    BUG = "bug"
    TEST = "test"

    @property
    def takes_text(self) -> bool:
        """Any other word must stand alone: "/triage fix is merged" asks for no fix."""
        return self in (Action.WRONG, Action.INTENDED)

    @property
    def starts_triage(self) -> bool:
        return self in (Action.RUN, Action.BISECT, Action.FIX)

    @property
    def is_ruling(self) -> bool:
        return self in (Action.WRONG, Action.INTENDED, Action.BUG)


class Cause(StrEnum):
    """Why an issue may need a triage."""

    OPENED = "opened"
    REOPENED = "reopened"
    COMMAND = "command"
    ANSWER = "answer"  # The author wrote a comment.
    DECISION = "decision"  # Someone who may be a maintainer wrote a comment.
    EDIT = "edit"  # The author changed the title or the text.
    MERGE = "merge"  # A linked pull request was merged.


class _QueuedModel(BaseModel):
    model_config = ConfigDict(frozen=True)


class SlashCommand(_QueuedModel):
    """A `/triage` comment. Whether its writer may give commands has not been checked yet."""

    comment_id: int
    action: Action = Action.RUN
    hint: str = ""  # The rest of the line: a hint for the model, or what the action takes.
    number: int | None = None  # The pull request or the issue that `/triage test #N` names.
    written_at: datetime | None = None  # By GitHub's clock.


class Numbered(_QueuedModel):
    """An issue or a pull request."""

    installation_id: int
    repository_id: int
    repository: str  # OWNER/REPO at the time of the event.
    number: int

    def __str__(self) -> str:
        return f"{self.repository}#{self.number}"


class TriageRequest(Numbered):
    kind: Literal["triage"] = "triage"
    cause: Cause = Cause.OPENED
    sender: str = ""  # Who opened, reopened, wrote, edited or merged.
    command: SlashCommand | None = None  # None for an automatic run.
    by_contributor: bool = False  # GitHub says that the issue's author has a tie to the project.
    pull: int | None = None  # The pull request that was merged.
    on_pull: bool = False  # `number` is a pull request's.
    issue: int | None = None  # The one issue whose test is to run on that pull request.


class IndexRequest(Numbered):
    """An issue changed, or is gone, in a way that needs no triage."""

    kind: Literal["index"] = "index"
    by_bot: bool = False


class MergeRequest(Numbered):
    """A pull request was merged into the default branch."""

    kind: Literal["merge"] = "merge"
    sender: str = ""


class RemovalRequest(_QueuedModel):
    kind: Literal["removal"] = "removal"
    installation_id: int
    repository_ids: tuple[int, ...] = ()  # GitHub may not list all those of an uninstalled App.
    uninstalled: bool = False

    def __str__(self) -> str:
        return f"installation {self.installation_id}"


class VisibilityRequest(_QueuedModel):
    """A repository was made private or public."""

    kind: Literal["visibility"] = "visibility"
    installation_id: int
    repository_id: int
    repository: str

    def __str__(self) -> str:
        return self.repository


Request = TriageRequest | IndexRequest | MergeRequest | RemovalRequest | VisibilityRequest

_ANY: TypeAdapter[Request] = TypeAdapter(Annotated[Request, Field(discriminator="kind")])


def parse_request(stored: object) -> Request:
    """The inverse of `model_dump(mode="json")`."""
    return _ANY.validate_python(stored)
