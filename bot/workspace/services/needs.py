"""Puts together what CI, the project's other files and `verdict.yml` say that its tests need."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from bot.config.options import RepositoryConfig
from bot.workspace.projects import ProjectRoot, find_projects
from bot.workspace.services.ci import from_ci
from bot.workspace.services.conventions import for_tests, from_conventions, from_example
from bot.workspace.services.images import container_for, servers_of
from bot.workspace.services.job import CLIENT
from bot.workspace.services.model import (
    LOOPBACK,
    Described,
    ProjectNeeds,
    ServerSpec,
    SetupCommand,
)
from bot.workspace.services.variables import on_loopback, settable, used
from bot.workspace.tree import Tree


def needs_of(tree: Tree, root: ProjectRoot, options: RepositoryConfig) -> ProjectNeeds:
    given = options.services_in(root.folder)
    found = _detected(tree, root, options) if given.detect_services else Described()
    detected = servers = servers_of(found.containers)
    if given.services is not None:
        servers = servers_of(map(container_for, given.services))
        is_of_use = servers or not detected
        found = replace(found, containers=(), notes=()) if is_of_use else Described()
    hosts = {each.name: own for each in detected for own in servers if own.kind == each.kind}
    hosts |= {each.name: each for each in servers}

    variables = settable(found.variables)
    withheld = settable(dict.fromkeys(found.withheld, "")).keys() - given.env.keys()
    read = used(tree, root, [*withheld, *(() if servers else variables)])
    # Libraries read an application's settings too, so beside a server all of them are kept.
    variables = {name: value for name, value in variables.items() if servers or name in read}
    own = settable(found.own_variables)
    corrected = {n: value for n, value in on_loopback(own, hosts).items() if value != own.get(n)}
    whole = corrected | on_loopback(variables, hosts) | given.env
    variables = {name: value for name, value in whole.items() if value is not None}

    def completed(command: SetupCommand) -> SetupCommand:
        env = _for_client(command.text, servers, variables) | on_loopback(command.env, hosts)
        own = {n: v for n, v in env.items() if n not in given.env and v != variables.get(n)}
        return replace(command, env=own)

    migrations = [each for each in found.migrations if servers or not CLIENT.match(each.text)]
    if given.migrate is not None:
        migrations = [SetupCommand(text, root.folder) for text in given.migrate]
    seeds = [command for server in servers for command in _seeds(server)]
    others = (each for each in found.containers if not each.kind and each.built_from is None)
    return ProjectNeeds(
        tuple(servers),
        variables,
        tuple(map(completed, found.copies)),
        (*seeds, *map(completed, migrations)),
        tuple(each.image for each in others if each.image),
        tuple(sorted(withheld & read)),
        found.notes,
    )


def _detected(tree: Tree, root: ProjectRoot, options: RepositoryConfig) -> Described:
    """CI has the last word on servers: where it tests with none, the tests need none."""
    testing, example = for_tests(tree, root), from_example(tree, root)
    if found := from_ci(tree, root, find_projects(tree, options)):
        return replace(found, variables={**example, **testing, **found.variables})
    found = from_conventions(tree, root)
    return replace(found, variables={**example, **found.variables, **testing})


def _for_client(
    text: str, servers: Sequence[ServerSpec], variables: Mapping[str, str]
) -> dict[str, str]:
    """In CI such a command may run inside the server's container, where it needs no address."""
    kind = {"m": "mysql", "r": "redis"}.get(text[:1], "postgres")
    server = next((each for each in servers if each.kind == kind), None)
    env = _login(server) if server and CLIENT.match(text) else {}
    return {name: value for name, value in env.items() if name not in variables}


def _login(server: ServerSpec) -> dict[str, str]:
    port = str(server.port)
    if server.kind == "mysql":
        return {"MYSQL_HOST": LOOPBACK, "MYSQL_TCP_PORT": port, "MYSQL_PWD": server.root_password}
    account = {"PGUSER": server.user, "PGPASSWORD": server.password}
    return {"PGHOST": LOOPBACK, "PGPORT": port, **account} if server.kind == "postgres" else {}


def _seeds(server: ServerSpec) -> Iterator[SetupCommand]:
    """As the image's entry point runs them."""
    if server.kind == "mysql":
        client = ["mysql", "-u", "root", *filter(None, [server.database])]
        env = {"MYSQL_ROOT_PASSWORD": server.root_password, "MYSQL_DATABASE": server.database}
    else:
        client = ["psql", "-v", "ON_ERROR_STOP=1", server.database]
        env = {"POSTGRES_USER": server.user, "POSTGRES_DB": server.database}
    for path in map(shlex.quote, server.seeds):
        if ".sh" in path[-4:]:
            yield SetupCommand(f"bash {path}", "", _login(server) | env)
        else:
            yield SetupCommand(f"{shlex.join(client)} < {path}", "", _login(server))
