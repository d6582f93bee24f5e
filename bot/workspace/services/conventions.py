"""What the tests of a project that no CI job tests would find on a developer's machine."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from bot.config.services import ServerKind, ServiceConfig
from bot.workspace import layout
from bot.workspace.projects import ProjectRoot
from bot.workspace.services import variables as settings
from bot.workspace.services.compose import ComposeReader, joined
from bot.workspace.services.images import container_for, published_port
from bot.workspace.services.model import USUAL_PORTS, ContainerSpec, Described, SetupCommand
from bot.workspace.tree import Tree, folders_from

_DRIVERS: dict[ServerKind, str] = {
    "postgres": r'psycopg|asyncpg|pg8000|aiopg|postgres|"pg(-promise)?"|slonik|/pgx|lib/pq|prisma',
    "mysql": r"mysql|mariadb|asyncmy|prisma",
    "redis": r'redis|valkey|"bull(mq)?"',
}
_NAMES: dict[ServerKind, str] = {
    "postgres": r"(?i)^PG|POSTGRES|(^|_)(DB|DATABASE|SQL)_",
    "mysql": r"(?i)MYSQL|MARIADB|(^|_)(DB|DATABASE|SQL)_",
    "redis": r"(?i)REDIS|VALKEY",
}
_EXAMPLES = (".env.example", ".env.sample", ".env.template", ".env.dist", "example.env")
_FOR_TESTS = (".env.test", ".env.testing", ".env.test.example")
_LOADS_DOTENV = r"dotenv|env_file|read_env|decouple|@nestjs/config"
_NO_DEFAULT = (
    r"""(?:getenv\(|environ\.get\(|environ\[|process\.env[.\[])['"]?(\w+)\b"""
    r"""(?!['"]?\s*,)(?!['"]?[)\]]?\s*(?:\|\||\?\?|or\b|[=!]=))"""
)
_OTHER_COMPOSE = re.compile(r"(docker/)?(docker-)?compose([.-](tests?|ci|dev\w*|local))?\.ya?ml")


def drivers(tree: Tree, root: ProjectRoot) -> set[ServerKind]:
    """The servers that the project's manifests name a client of."""
    names = root.support.manifests if root.support else ()
    paths = (
        path
        for path in tree.paths
        if posixpath.basename(path) in names or re.search(r"requirements.*\.txt$", path)
        if root.holds(path) and layout.is_production(path.removeprefix(f"{root.folder}/"))
    )
    text = "\n".join(tree.read_many(paths).values())
    return {kind for kind, sign in _DRIVERS.items() if not names or re.search(sign, text, re.I)}


def for_tests(tree: Tree, root: ProjectRoot) -> dict[str, str]:
    """The variables in the file that the project keeps for its tests."""
    return settings.parse_dotenv(tree.read(_nearest(tree, root, _FOR_TESTS) or ""))


def from_example(tree: Tree, root: ProjectRoot) -> dict[str, str]:
    """The example's values for the variables that the code reads with no default of its own."""
    example = None if _nearest(tree, root, [".env"]) else _nearest(tree, root, _EXAMPLES)
    offered = settings.parse_dotenv(tree.read(example or "") or "")
    matches = tree.search(_NO_DEFAULT, regex=True) if offered else []
    code = "\n".join(match.text for match in matches if settings.is_code(root, match.path))
    values = {name: offered.get(name, "") for name in re.findall(_NO_DEFAULT, code)}
    # An address would lead to nothing, unless its server is started, which brings its own.
    return {name: text for name, text in values.items() if text and not settings.addresses_in(text)}


def from_conventions(tree: Tree, root: ProjectRoot) -> Described:
    """A server is started if the project has its driver, and its settings point at it."""
    tracked = _nearest(tree, root, [".env"])
    example = None if tracked else _nearest(tree, root, _EXAMPLES)
    place = posixpath.dirname(tracked or example or "")
    reader = ComposeReader(tree, {joined(place, ".env"): example} if example else {})
    own = reader.dotenv(joined(place, ".env"))
    kinds = drivers(tree, root)
    containers = _compose(reader, root) if kinds else []
    apps = (c for c in containers if c.built_from is not None and root.holds(f"{c.built_from}/"))
    app = next(apps, ContainerSpec("", ""))
    passed = {
        name: value
        for name, value in app.env.items()
        if name not in own
        if settings.addresses_in(value) or any(re.search(s, name) for s in _NAMES.values())
    }
    offered = passed | own | for_tests(tree, root)
    if not (kinds or example):
        return Described()
    read = {name: offered[name] for name in sorted(settings.used(tree, root, offered))}
    servers = [
        server
        for kind in _DRIVERS
        if kind in kinds and (server := _pointed_at(tree, root, kind, containers, read))
    ]
    found = Described(own_variables=own)
    if servers:
        others = [each for each in containers if each.name in app.depends_on and not each.kind]
        has_tables = any(each.kind != "redis" for each in servers)
        migrations = tuple(_migrations(tree, root))[:1] if has_tables else ()
        found = replace(found, containers=(*servers, *others), variables=passed)
        found = replace(found, migrations=migrations)
    if not example or not any(own.get(name) for name in read):
        return found
    if any(settings.is_code(root, match.path) for match in tree.search(_LOADS_DOTENV, regex=True)):
        copy = SetupCommand(f"cp {posixpath.basename(example)} .env", place)
        return replace(found, copies=(copy,))
    return replace(found, variables=passed | own) if servers else found


def _nearest(tree: Tree, root: ProjectRoot, names: Sequence[str]) -> str | None:
    paths = (joined(folder, name) for folder in folders_from(root.folder) for name in names)
    return next((path for path in paths if path in tree), None)


def _compose(reader: ComposeReader, root: ProjectRoot) -> list[ContainerSpec]:
    """Those of the nearest file that has a server: one for tests, the default, or any other."""
    for folder in folders_from(root.folder):
        names = filter(_OTHER_COMPOSE.fullmatch, reader.tree.below(folder).paths)
        others = [[joined(folder, name)] for name in names]
        testing = [files for files in others if re.search(r"[.-](tests?|ci)\.ya?ml$", files[0])]
        for files in (*testing, reader.default_files(folder), *others):
            containers = list(reader.containers(files, {}).values())
            if any(each.kind for each in containers):
                return containers
    return []


def _pointed_at(
    tree: Tree,
    root: ProjectRoot,
    kind: ServerKind,
    containers: Sequence[ContainerSpec],
    variables: Mapping[str, str],
) -> ContainerSpec | None:
    offered = [each for each in containers if each.kind == kind]
    hosts = {*settings.LOCAL_HOSTS, *(each.name for each in offered)}
    urls = (address for value in variables.values() for address in settings.addresses_in(value))
    if address := next((a for a in urls if a.kind == kind and a.host in hosts), None):
        return _at(address, offered)
    if not offered:
        return None
    if any(re.search(_NAMES[kind], name) and value in hosts for name, value in variables.items()):
        return offered[0]
    # An address may also be written into the settings, or into the tests.
    here = "|".join(map(re.escape, hosts))
    written = tree.search(rf"\b{kind}[\w+]*://(\S*@)?({here})\b|db\.backends\.{kind}", regex=True)
    paths = (match.path for match in written if settings.is_code(root, match.path))
    return offered[0] if any(map(settings.SETTINGS_FILE.search, paths)) else None


def _at(address: settings.ServerAddress, offered: Sequence[ContainerSpec]) -> ContainerSpec:
    """The container at that address, with the account that the address names."""
    usual, is_local = USUAL_PORTS[address.kind], address.host in settings.LOCAL_HOSTS
    fitting = [
        each
        for each in offered
        if each.name == address.host or (is_local and published_port(each, usual) == address.port)
    ]
    account = {part: getattr(address, part) for part in ("user", "password", "database")}
    made = container_for(ServiceConfig.model_construct(image=address.kind, **account), ".env")
    base = next(iter([*fitting, *offered]), made)
    env = {name: value for name, value in made.env.items() if value}
    ports = (f"{address.port}:{usual}",) if is_local else base.ports
    # The first of two names for one setting counts.
    return replace(base, env=env | {n: v for n, v in base.env.items() if n not in env}, ports=ports)


def _migrations(tree: Tree, root: ProjectRoot) -> Iterator[SetupCommand]:
    """Django is left out, since its tests make and migrate a database of their own."""
    own = tree.below(root.folder)
    if "alembic.ini" in own:
        yield SetupCommand("alembic upgrade head", root.folder)
    if "prisma/schema.prisma" in own:
        action = "migrate deploy" if "prisma/migrations" in own.folders else "db push"
        yield SetupCommand(f"npx prisma {action}", root.folder)
    if any(re.fullmatch(r"knexfile\.[cm]?[jt]s", path) for path in own.paths):
        yield SetupCommand("npx knex migrate:latest", root.folder)
