"""What the official image of each server would make of a container's settings."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from bot.config.options import PATH
from bot.config.services import ServerKind, ServiceConfig, split_image
from bot.workspace.services.model import USUAL_PORTS, ContainerSpec, ServerSpec
from bot.workspace.versions import Numbers, numbers_in

# Those that change what a query returns. The others concern files, logs, the network or speed.
_OPTIONS = re.compile(
    r"wal_level|max_(connections|prepared_transactions|locks_per_transaction|allowed_packet)"
    r"|timezone|datestyle|default_(time_zone|transaction_isolation)|transaction_isolation|sql_mode"
    r"|(character_set|collation)_server|lower_case_table_names|local_infile"
    r"|notify_keyspace_events|databases|maxmemory(_policy)?",
    re.IGNORECASE,
)
_FIRST_OPEN_PORT = 1024


def servers_of(containers: Iterable[ContainerSpec]) -> list[ServerSpec]:
    """Each gets a port of its own, since they share one address."""
    servers: list[ServerSpec] = []
    for container in containers:
        if kind := container.kind:
            server = _server(container, kind)
            while any(other.port == server.port for other in servers):
                server = replace(server, port=server.port + 1)
            servers.append(server)
    return servers


def container_for(config: ServiceConfig, source: str = PATH) -> ContainerSpec:
    """The container that gives such a server."""
    container = ContainerSpec(split_image(config.image)[0], source, config.image)
    assert container.kind
    prefix = container.kind.upper()
    env = {"USER": config.user, "PASSWORD": config.password, "DATABASE": config.database}
    env["ROOT_PASSWORD"] = config.password
    return replace(
        container,
        env={f"{prefix}_{name}": value for name, value in env.items()},
        ports=(f"{config.port}:{USUAL_PORTS[container.kind]}",) if config.port else (),
    )


def published_port(container: ContainerSpec, inner: int) -> int:
    """The port on the host that leads to a port of the container."""
    for mapping in container.ports:
        found = re.search(rf"(?:^|:)(\d{{4,5}}):{inner}(/tcp)?$", mapping)
        if found and _FIRST_OPEN_PORT <= int(found[1]) < 1 << 16:
            return int(found[1])
    return inner


def _server(container: ContainerSpec, kind: ServerKind) -> ServerSpec:
    families = {"postgres": "POSTGRES(QL)?", "mysql": "MYSQL|MARIADB", "redis": "REDIS|VALKEY"}

    def setting(names: str) -> str:
        pattern = re.compile(rf"({families[kind]})_({names})")
        return next((v for name, v in container.env.items() if pattern.fullmatch(name) and v), "")

    options = dict(_options(container.command))
    given = options.get("port") or container.env.get("PGPORT") or setting("TCP_PORT")
    inner = int(given) if re.fullmatch(r"[1-9]\d{3}", given) else USUAL_PORTS[kind]
    server = ServerSpec(
        container.name,
        container.source,
        kind,
        container.image,
        _version(container.image),
        published_port(container, inner),
        setting("USER|USERNAME"),
        setting("PASSWORD"),
        setting("DB|DATABASE"),
        options=tuple(_passed_on(kind, options)),
        seeds=container.seeds,
    )
    if kind == "redis":
        return replace(server, password=options.get("requirepass", server.password))
    if kind == "mysql":
        root = setting("ROOT_PASSWORD")
        is_root = server.user in ("", "root")
        own = replace(server, user="root", password=root) if is_root else server
        return replace(own, root_password=root)
    user = server.user or "postgres"
    in_c = re.search(r"--(locale|lc-collate)[= ](C|POSIX)\b|--no-locale", setting("INITDB_ARGS"))
    return replace(
        server,
        user=user,
        password="" if setting("HOST_AUTH_METHOD") == "trust" else server.password,
        database=server.database or user,
        sorts_by_bytes=bool(in_c) or "alpine" in container.image,
    )


def _version(image: str) -> Numbers:
    name, tag = split_image(image)
    if name == "pgvector":  # Its tags are "pg16", "0.8.0-pg16" or the extension's own "v0.5.1".
        return numbers_in(tag.partition("pg")[2])
    return numbers_in(tag) if tag[:1].isdigit() else ()  # Not the system's, in "alpine3.20".


def _options(command: Sequence[str]) -> Iterator[tuple[str, str]]:
    """From `-c name=value`, `--name=value` and `--name value`."""
    for word, following in zip(command, [*command[1:], ""], strict=False):
        name, has_value, value = word.removeprefix("--").partition("=")
        if has_value or word.startswith("--"):
            yield name, value if has_value else following
        elif word == "-p":
            yield "port", following


def _passed_on(kind: ServerKind, options: dict[str, str]) -> Iterator[str]:
    for name, value in options.items():
        if _OPTIONS.fullmatch(name.replace("-", "_")) and not value.startswith("--"):
            yield from (f"--{name}", value) if kind == "redis" else (f"--{name}={value}",)
