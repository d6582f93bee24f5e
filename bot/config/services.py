"""The options that give tests their servers and variables."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from bot.config.sections import OneOrMore, OptionSection

ServerKind = Literal["postgres", "mysql", "redis"]

# The values of these keys are read as they were typed, so that 0123 is not 83, nor `on` true.
VERBATIM_KEYS = ("env", "user", "password", "database", "fill")
# The sandbox, its recorders and the operator's registries depend on these.
RESERVED_VARIABLES = re.compile(
    r"PATH|HOME|PWD|IFS|BASH_ENV|TMPDIR|VIRTUAL_ENV|PYTHON(HOME|STARTUP|PYCACHEPREFIX)"
    r"|PYTEST_(PLUGINS|ADDOPTS)|NODE_(EXTRA_CA_CERTS|V8_COVERAGE)|REQUESTS_CA_BUNDLE"
    r"|GO(PROXY|ROOT|PATH|CACHE|MODCACHE|TOOLCHAIN|FLAGS)|(?i:(https?|all|no)_proxy)"
    r"|(?i:LD|VERDICT|UV|PIP|POETRY|PDM|NPM_CONFIG|PNPM|YARN|COREPACK|CARGO|RUSTUP|SSL_CERT)_\w+"
)
VARIABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_IMAGES: dict[ServerKind, str] = {
    "postgres": r"postgres(ql)?|pgvector|postgis",
    "mysql": r"mysql(-server)?|mariadb|percona(-server)?",
    "redis": r"redis|valkey",
}


def split_image(image: str) -> tuple[str, str]:
    """The name without its registry or owner, and the tag."""
    name, _, tag = image.partition("@")[0].rpartition("/")[2].partition(":")
    return name.lower(), tag


def server_kind(image: str) -> ServerKind | None:
    name = split_image(image)[0]
    return next((kind for kind, names in _IMAGES.items() if re.fullmatch(names, name)), None)


def _known_image(image: str) -> str:
    if not (server_kind(image) and re.fullmatch(r"[\w./:@-]+", image)):
        raise ValueError(
            "it must be an image of PostgreSQL, MySQL, MariaDB, Redis or Valkey (try `postgres:16`)"
        )
    return image


def _settable(name: str) -> str:
    if not VARIABLE_NAME.fullmatch(name):
        raise ValueError("a variable's name has only letters, digits and `_`")
    if RESERVED_VARIABLES.fullmatch(name):
        raise ValueError("the sandbox sets this variable itself (try removing the line)")
    return name


def _literal(text: str) -> str:
    if "${{" in text or "\0" in text:
        raise ValueError("secrets and expressions are never filled in (try a value for tests)")
    return text


Value = Annotated[
    str,
    BeforeValidator(lambda value: value, json_schema_input_type=str | float | bool),
    AfterValidator(_literal),
]
Variables = Annotated[
    dict[Annotated[str, AfterValidator(_settable)], Value | None],
    BeforeValidator(lambda variables: {} if variables is None else variables),
]


class ServiceConfig(OptionSection):
    """A server that is started afresh for each run, on the sandbox's own 127.0.0.1."""

    image: Annotated[str, AfterValidator(_known_image)] = Field(
        description="Such as `postgres:16`. It names the server and its version, and is not pulled."
    )
    port: int | None = Field(None, ge=1024, le=65535, description="By default, the usual one.")
    user: Value = Field("", description="By default `postgres`, or `root` for MySQL.")
    password: Value = ""
    database: Value = ""


_Service = Annotated[
    ServiceConfig,
    BeforeValidator(
        lambda entry: {"image": entry} if isinstance(entry, str) else entry,
        json_schema_input_type=str | ServiceConfig,
    ),
]


class ServiceOptions(OptionSection):
    """These can stand at the top of the file, and in each of `projects`."""

    detect_services: bool = Field(
        True, description="Read servers, variables and migrations from CI, compose and .env files."
    )
    services: list[_Service] | None = Field(None, description="Replaces the detected servers.")
    env: Variables = Field({}, description="Added to the detected variables. `null` removes one.")
    migrate: OneOrMore | None = Field(
        None, description="Replaces the detected commands that fill the empty servers."
    )

    def over(self, general: "ServiceOptions") -> "ServiceOptions":
        """A project's own options, with the repository's wherever it has none."""
        values = {
            name: getattr(self if name in self.model_fields_set else general, name)
            for name in ServiceOptions.model_fields
        }
        return ServiceOptions(**values | {"env": general.env | self.env})
