"""What all sections of `verdict.yml` have in common."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints, model_validator

Command = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
OneOrMore = Annotated[
    list[Command],
    BeforeValidator(
        lambda texts: [texts] if isinstance(texts, str) else texts,
        json_schema_input_type=str | list[str],
    ),
]


class OptionSection(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _may_be_empty(cls, data: object) -> object:
        """A section whose lines are all commented out."""
        return {} if data is None else data
