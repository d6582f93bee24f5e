"""What all sections of `verdict.yml` have in common."""

from typing import Annotated

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    StringConstraints,
    model_validator,
)

from bot.support.files import is_plain_path

Command = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
OneOrMore = Annotated[
    list[Command],
    BeforeValidator(
        lambda texts: [texts] if isinstance(texts, str) else texts,
        json_schema_input_type=str | list[str],
    ),
]


def _folder(path: str) -> str:
    path = path.strip().removesuffix("/")
    if path not in ("", ".") and not is_plain_path(path.removeprefix("./")):
        raise ValueError("it must be the path of a folder, relative to the repository's root")
    return "" if path == "." else path.removeprefix("./")


Folder = Annotated[str, AfterValidator(_folder)]


class OptionSection(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _may_be_empty(cls, data: object) -> object:
        """A section whose lines are all commented out."""
        return {} if data is None else data
