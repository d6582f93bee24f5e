"""What a project's files say that its tests need."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bot.config.services import ServerKind, server_kind
from bot.workspace.versions import Numbers

LOOPBACK = "127.0.0.1"
STOOD_IN_FOR = ("mariadb", "valkey")  # MySQL and Redis run in their place.
USUAL_PORTS: dict[ServerKind, int] = {"postgres": 5432, "mysql": 3306, "redis": 6379}
TITLES: dict[ServerKind, str] = {"postgres": "PostgreSQL", "mysql": "MySQL", "redis": "Redis"}


@dataclass(frozen=True)
class ContainerSpec:
    """As a workflow, a compose file or `docker run` describes it."""

    name: str  # Also its host name, for other containers.
    source: str  # The file that describes it.
    image: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    ports: tuple[str, ...] = ()  # "5433:5432"
    command: tuple[str, ...] = ()
    seeds: tuple[str, ...] = ()  # The repository's scripts that the image runs at its first start.
    depends_on: tuple[str, ...] = ()
    built_from: str | None = None  # The folder of its Dockerfile, or of its build context.
    is_optional: bool = False  # It is only started by name.

    @property
    def kind(self) -> ServerKind | None:
        return server_kind(self.image)


@dataclass(frozen=True)
class ServerSpec:
    name: str
    source: str
    kind: ServerKind
    image: str
    version: Numbers  # Of the program in the image. Empty: any.
    port: int
    user: str = ""
    password: str = ""  # Empty: none is asked for.
    database: str = ""
    root_password: str = ""  # MySQL's.
    options: tuple[str, ...] = ()  # For the server's command line.
    sorts_by_bytes: bool = False
    seeds: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        return TITLES[self.kind]


@dataclass(frozen=True)
class SetupCommand:
    text: str
    folder: str
    env: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Described:
    """One way to run the tests, as one CI job or the project's other files describe it."""

    containers: tuple[ContainerSpec, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    copies: tuple[SetupCommand, ...] = ()  # They make settings files, such as `.env`.
    migrations: tuple[SetupCommand, ...] = ()
    withheld: tuple[str, ...] = ()  # The variables that CI takes from its secrets.
    # In the files that the project loads by itself. They are only set to correct a host name.
    own_variables: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @property
    def kinds(self) -> set[ServerKind]:
        return {kind for each in self.containers if (kind := each.kind)}


@dataclass(frozen=True)
class ProjectNeeds:
    servers: tuple[ServerSpec, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    copies: tuple[SetupCommand, ...] = ()
    migrations: tuple[SetupCommand, ...] = ()
    unsupported: tuple[str, ...] = ()  # The images that Verdict has no program for.
    withheld: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
