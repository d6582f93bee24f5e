"""A repository's options, from `.github/verdict.yml` on its default branch. None is required."""

import difflib
import re
from typing import Annotated, Self

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    field_validator,
    model_validator,
)

from bot.errors import VerdictError
from bot.workspace.files import is_plain_path

PATH = ".github/verdict.yml"


class ConfigError(VerdictError):
    """The file is wrong. Nothing is run then, since a lost option could be a restriction."""


class _Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, data: object) -> object:
        if not isinstance(data, dict):
            raise ValueError("it must be a list of `key: value` lines")
        for key in data:
            if key not in cls.model_fields:
                close = difflib.get_close_matches(str(key), cls.model_fields, n=1)
                known = ", ".join(f"`{name}`" for name in close or cls.model_fields)
                raise ValueError(f"`{key}` is not an option (try {known})")
        return data


def _inside_repository(path: str) -> str:
    path = path.removeprefix("./")
    if not is_plain_path(path):
        raise ValueError("it must be the path of a file, relative to the repository's root")
    return path


_Command = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_Path = Annotated[str, AfterValidator(_inside_repository)]


class ToolchainConfig(_Options):
    """Shell commands, run in the sandbox, for a project that detection gets wrong."""

    install: _Command | None = None
    build: _Command | None = None
    test: _Command | None = None
    junit: _Path | None = None  # The results that `test` writes.
    coverage: _Path | None = None  # An LCOV file or a Go cover profile that `test` writes.
    new_test: _Path | None = None  # Where a new test goes, with `{name}` and perhaps `{folder}`.

    @field_validator("new_test")
    @classmethod
    def _has_known_blanks(cls, pattern: str | None) -> str | None:
        if pattern and set(re.findall(r"\{.*?\}", pattern)) - {"{folder}"} != {"{name}"}:
            raise ValueError("it must hold `{name}`, and no other blank but `{folder}`")
        return pattern

    @model_validator(mode="after")
    def _results_need_test(self) -> Self:
        if (self.test is None) != (self.junit is None):
            raise ValueError("`test` and `junit` go together")
        if self.test is None and (self.coverage or self.new_test):
            raise ValueError("`coverage` and `new_test` need `test`")
        return self


class Budgets(_Options):
    bisect_minutes: float = Field(default=10, ge=0, allow_inf_nan=False)  # 0 turns bisection off.


class RepositoryConfig(_Options):
    quoted_calls: bool = True
    simple_fix: bool = False
    budgets: Budgets = Budgets()
    instructions: str = ""
    toolchain: ToolchainConfig = ToolchainConfig()

    @classmethod
    def parse(cls, text: str | None) -> Self:
        try:
            options = yaml.safe_load(text or "")
            return cls.model_validate({} if options is None else options)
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
