"""The shell lines that give a maintainer the same servers and variables."""

import re
import shlex
from collections.abc import Iterator, Mapping

from bot.config.services import split_image
from bot.workspace.checkout import REPO
from bot.workspace.services.model import LOOPBACK, USUAL_PORTS, ServerSpec, SetupCommand

# These images take the variables and the command line of the official ones.
_OFFICIAL = re.compile(r"(docker\.io/)?(library/|\w+/pgvector|postgis/|valkey/)?[\w-]*(:.*|@.*)?")


def exports(variables: Mapping[str, str]) -> list[str]:
    return [f"export {_assignment(name, value)}" for name, value in variables.items()]


def typed(command: SetupCommand) -> str:
    """The command as one line for the repository's root, which leaves the shell as it was."""
    steps = [f"cd {shlex.quote(command.folder)}"] if command.folder else []
    if command.env:
        steps.append(f"export {' '.join(_assignment(*pair) for pair in command.env.items())}")
    # The end of a here-document or of a comment must be the end of its line.
    end = "\n)" if re.search(r"[\n#]", command.text) else ")"
    return f"({' && '.join([*steps, command.text])}{end}" if steps else command.text


def docker_lines(server: ServerSpec) -> Iterator[str]:
    name, image = f"{server.kind}-{server.port}", server.image
    if not _OFFICIAL.fullmatch(image):
        image = f"{server.kind}:{server.version[0]}" if server.version else server.kind
    run = ["docker", "run", "-d", "--rm", "--name", name]
    run += ["-p", f"{LOOPBACK}:{server.port}:{USUAL_PORTS[server.kind]}"]
    run += [
        word for pair in _variables(server).items() if pair[1] for word in ("-e", "=".join(pair))
    ]
    has_password = server.kind == "redis" and server.password
    password = ["--requirepass", server.password] if has_password else []
    yield shlex.join([*run, image, *server.options, *password])
    admin = "mariadb-admin" if split_image(image)[0] == "mariadb" else "mysqladmin"
    ping = {"postgres": f"pg_isready -h {LOOPBACK}", "mysql": f"{admin} ping -h {LOOPBACK}"}
    if server.kind in ping:
        yield f"until docker exec {name} {ping[server.kind]}; do sleep 1; done"


def _variables(server: ServerSpec) -> dict[str, str]:
    if server.kind == "postgres":
        return {
            "POSTGRES_USER": server.user,
            "POSTGRES_PASSWORD": server.password,
            "POSTGRES_HOST_AUTH_METHOD": "" if server.password else "trust",
            "POSTGRES_DB": server.database,
        }
    if server.kind == "redis":
        return {}
    account = {"MYSQL_USER": server.user, "MYSQL_PASSWORD": server.password}
    return {
        "MYSQL_ROOT_PASSWORD": server.root_password,
        "MYSQL_ALLOW_EMPTY_PASSWORD": "" if server.root_password else "yes",
        "MYSQL_DATABASE": server.database,
        **({} if server.user == "root" else account),
    }


def _assignment(name: str, value: str) -> str:
    parts = (part and shlex.quote(part) for part in value.split(REPO))
    return f"{name}=" + '"$(git rev-parse --show-toplevel)"'.join(parts)
