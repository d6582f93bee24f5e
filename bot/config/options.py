"""A repository's options, from `.github/verdict.yml` on its default branch. None is required."""

import difflib
import json
import re
from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    field_validator,
    model_validator,
)

from bot.config import strict_yaml
from bot.config.advice import explain, plain
from bot.config.application import AppConfig
from bot.config.sections import Command, Folder, OneOrMore, OptionSection
from bot.config.services import VERBATIM_KEYS, ServiceOptions
from bot.support.errors import VerdictError
from bot.support.files import is_plain_path

PATH = ".github/verdict.yml"

_INDENTED_RESTRICTION = re.compile(
    r"^ +(?P<key>mode|automatic_for|quoted_calls): +['\"]?"
    r"(shadow|commands|contributors|maintainers|false)\b",
    re.MULTILINE,
)


class Mode(StrEnum):
    AUTOMATIC = "automatic"
    COMMANDS = "commands"
    SHADOW = "shadow"


class ConfigError(VerdictError):
    """The file is wrong. Nothing is run then, since a lost option could be a restriction."""

    def __init__(self, message: str, mode: Mode = Mode.COMMANDS) -> None:
        super().__init__(message)
        self.mode = mode  # The quietest that the file may have meant.


def _inside_repository(path: str) -> str:
    path = path.removeprefix("./")
    if not is_plain_path(path):
        raise ValueError("it must be the path of a file, relative to the repository's root")
    return path


_Path = Annotated[str, AfterValidator(_inside_repository)]


class ToolchainConfig(OptionSection):
    """Shell commands, run in the sandbox, for a project that detection gets wrong."""

    install: Command | None = Field(
        None, description="Installs the dependencies, with the network on."
    )
    build: Command | None = Field(None, description="Builds the project.")
    test: Command | None = Field(None, description="Runs the tests.")
    junit: _Path | None = Field(None, description="The results that `test` writes.")
    coverage: _Path | None = Field(
        None, description="An LCOV file or a Go cover profile that `test` writes."
    )
    new_test: _Path | None = Field(
        None, description="Where a new test goes, with `{name}` and perhaps `{folder}`."
    )

    @property
    def is_complete(self) -> bool:
        """Whether these commands replace every step that Verdict would detect."""
        return bool(self.install and self.test)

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


class ProjectConfig(ServiceOptions):
    """A part of the repository that is installed and tested by itself."""

    path: Folder = Field(description="Its folder.")
    language: Literal["python", "javascript", "go", "rust", "other"] | None = None
    toolchain: ToolchainConfig = Field(
        ToolchainConfig(), description="Its commands and paths start from that folder."
    )


_Project = Annotated[
    ProjectConfig,
    BeforeValidator(
        lambda entry: {"path": entry} if isinstance(entry, str) else entry,
        json_schema_input_type=str | ProjectConfig,
    ),
]


class Budgets(OptionSection):
    """The daily ones can lower the deployment's caps, and never raise them."""

    model_config = ConfigDict(strict=True, allow_inf_nan=False)

    bisect_minutes: float = Field(10, ge=0, description="0 leaves bisection to `/triage bisect`.")
    daily_runs: int | None = Field(None, ge=0, description="Runs in a day (UTC).")
    daily_usd: float | None = Field(None, ge=0, description="Model spend in a day (UTC).")


_Label = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=50, pattern=r"^.+$")
]
# Empty means that Verdict never sets it.
_Rating = Annotated[str, StringConstraints(strip_whitespace=True, max_length=50, pattern=r"^.*$")]


class Labels(OptionSection):
    """The names of the labels that Verdict sets."""

    reproduced: _Label = "confirmed-repro"
    partially_reproduced: _Label = "partial-repro"
    as_described: _Label = "needs-decision"
    already_fixed: _Label = "already-fixed"
    not_reproduced: _Label = "no-repro"
    needs_info: _Label = "needs-info"
    bug: _Rating | None = None
    feature: _Rating | None = None
    question: _Rating | None = None
    priority: dict[Literal["urgent", "high", "medium", "low"], _Rating] = Field({})
    effort: dict[Literal["high", "medium", "low"], _Rating] = Field({})

    def for_ratings(self) -> dict[str, str]:
        """The names that were given for types and ratings, by keys such as `priority_high`."""
        types = {"bug": self.bug, "feature": self.feature, "question": self.question}
        return (
            {key: name for key, name in types.items() if name is not None}
            | {f"priority_{level}": name for level, name in self.priority.items()}
            | {f"effort_{level}": name for level, name in self.effort.items()}
        )


class RepositoryConfig(ServiceOptions):
    """Verdict's options for one repository."""

    model_config = ConfigDict(title=PATH)

    mode: Mode = Field(
        Mode.AUTOMATIC,
        description="`commands` runs only on `/triage`. `shadow` runs all and posts nothing.",
    )
    automatic_for: Literal["everyone", "contributors", "maintainers"] = Field(
        "everyone", description="Whose issues are triaged without a maintainer's command."
    )
    labels: Labels = Labels()
    areas: dict[_Label, OneOrMore] = Field(
        {}, description="An area's label, to globs of its paths."
    )
    quoted_calls: bool = Field(True, description="Build tests from the calls an issue quotes.")
    simple_fix: bool = Field(False, description="Open a draft pull request for a simple fix.")
    budgets: Budgets = Budgets()
    instructions: str = Field("", description="Notes for the model, if there is one.")
    toolchain: ToolchainConfig = ToolchainConfig()
    projects: list[_Project] = Field([], description="Replaces detection. The main one is first.")
    app: AppConfig | None = None

    @model_validator(mode="after")
    def _commands_in_one_place(self) -> Self:
        if self.projects and self.toolchain != ToolchainConfig():
            raise ValueError("with `projects`, `toolchain` belongs to one of them")
        return self

    @property
    def for_installs(self) -> str:
        """The options that an installation depends on."""
        return self.model_dump_json(include={"toolchain", "projects", *ServiceOptions.model_fields})

    def services_in(self, folder: str) -> ServiceOptions:
        own = (project.over(self) for project in self.projects if project.path == folder)
        return next(own, self)

    @classmethod
    def parse(cls, text: str | None) -> Self:
        try:
            document = strict_yaml.load(text or "", verbatim=VERBATIM_KEYS)
            try:
                options = cls.model_validate(document.value)
            except ValidationError as error:
                problem = error.errors()[0]
                keys = [part for part in problem["loc"] if part != "[key]"]
                raise document.mistake(keys, explain(problem, cls)) from None
            _refuse_buried_restriction(text or "", options)
        except strict_yaml.MistakeError as mistake:
            raise ConfigError(
                f"`{PATH}` has a mistake {mistake}. Correct it.", quietest_mode(text or "")
            ) from None
        return options


def _refuse_buried_restriction(text: str, options: RepositoryConfig) -> None:
    """Indented by a slip, `mode: shadow` is a valid area, or a line of the instructions."""
    for found in _INDENTED_RESTRICTION.finditer(text):
        if found["key"] not in options.model_fields_set:
            line = text.count("\n", 0, found.start()) + 1
            reason = "it is not an option there (try it with no indentation)"
            raise strict_yaml.MistakeError(line, reason, found["key"])


def json_schema() -> str:
    """The text of `docs/verdict.schema.json`."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | RepositoryConfig.model_json_schema(), indent=2) + "\n"


def quietest_mode(text: str) -> Mode:
    """Even saying that the file is wrong is a post, which a mistyped `mode` may have forbidden."""
    if len(text) > strict_yaml.LONGEST:
        return Mode.SHADOW if "shadow" in text.lower() else Mode.COMMANDS
    lines = re.sub(r"(?m)(^|\s)#.*", "", plain(text))
    lines = re.sub(r"mode: *automatic\b|automatic_for: *everyone\b", "", lines)
    # A key and the start of its value. The rest of a shell line has too many near misses.
    entries = re.split(r"[\n,{]", lines)
    words = {word for entry in entries for word in re.findall(r"[a-z]+", entry)[:3]}

    def has(*wanted: str) -> bool:
        return any(difflib.get_close_matches(word, words, cutoff=0.7) for word in wanted)

    if has("shadow") or "shadow" in lines:
        return Mode.SHADOW
    return Mode.COMMANDS if has("mode", "commands", "automatic", "maintainers") else Mode.AUTOMATIC
