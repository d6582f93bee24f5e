"""A repository's options, from `.github/verdict.yml` on its default branch. None is required."""

import difflib
from typing import Self

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from bot.errors import VerdictError

PATH = ".github/verdict.yml"


class ConfigError(VerdictError):
    """The file is wrong. Nothing is run then, since a lost option could be a restriction."""


class _Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, data: object) -> object:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                close = difflib.get_close_matches(str(key), cls.model_fields, n=1)
                known = ", ".join(f"`{name}`" for name in close or cls.model_fields)
                raise ValueError(f"`{key}` is not an option (try {known})")
        return data


class ToolchainConfig(_Options):
    """Shell commands, run in the sandbox, for a project that detection gets wrong."""

    install: str | None = None
    build: str | None = None
    test: str | None = None
    junit: str | None = None

    @model_validator(mode="after")
    def _test_needs_junit(self) -> Self:
        if (self.test is None) != (self.junit is None):
            raise ValueError("`test` and `junit` go together")
        return self


class RepositoryConfig(_Options):
    quoted_calls: bool = True
    instructions: str = ""
    toolchain: ToolchainConfig = ToolchainConfig()

    @classmethod
    def parse(cls, text: str | None) -> Self:
        try:
            return cls.model_validate(yaml.safe_load(text or "") or {})
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            where = f" at line {mark.line + 1}" if mark else ""
            raise ConfigError(f"`{PATH}` is not valid YAML{where}. Correct it.") from None
        except ValidationError as error:
            problem = error.errors()[0]
            key = ".".join(map(str, problem["loc"]))
            where = f" at `{key}`" if key else ""
            reason = problem["msg"].removeprefix("Value error, ")
            raise ConfigError(f"`{PATH}` has a mistake{where}: {reason}. Correct it.") from None
