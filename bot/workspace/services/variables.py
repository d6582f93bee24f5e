"""Variables for tests: from `.env` files, which of them count, and the addresses in them."""

import io
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from urllib.parse import unquote

from dotenv.parser import parse_stream

from bot.config.services import RESERVED_VARIABLES, VARIABLE_NAME, ServerKind
from bot.workspace import layout
from bot.workspace.projects import ProjectRoot
from bot.workspace.services.model import LOOPBACK, USUAL_PORTS, ServerSpec
from bot.workspace.tree import Tree

LOCAL_HOSTS = ("localhost", LOOPBACK, "0.0.0.0")
SETTINGS_FILE = re.compile(r"(?i)(conf(ig|test)?|settings|env|knexfile|alembic|schema)[\w./-]*$")
_REFERENCE = re.compile(r"\$(?:(\$)|(\w+)|\{(\w+)(?:(:?)([-+?])((?:[^{}]|\{[^{}]*\})*))?\})")
_URL = re.compile(
    r"\b(?P<scheme>postgres|postgis|psql|mysql|mariadb|redis|valkey)[\w+]*://"
    r"(?:(?P<user>[^:@/\s]*)(?::(?P<password>[^@\s]*))?@)?"
    r"(?P<host>[\w.-]+)(?::(?P<port>\d{1,5}))?(?:/(?P<database>[\w-]+))?"
)
# They concern CI's own machinery or how output looks, or they would make a run unlike a user's.
_FOR_CI_ALONE = re.compile(
    r"CI|TZ|LANG|TERM|COLUMNS|\w*COLORS?|PYTHON(?!PATH$)[A-Z]*|RUST(DOC)?FLAGS|TOXENV|NOXSESSION"
    r"|(LC|GITHUB|GH|RUNNER|ACTIONS|COVERAGE|COVERALLS|CODECOV|TOX|PYTEST|TURBO|NX|DOCKER|COMPOSE"
    r"|XDG|PLAYWRIGHT)_\w+"
)
# Frameworks and drivers read these, so the project's own code need not.
_READ_BY_OTHERS = re.compile(
    r"PYTHONPATH|NODE_OPTIONS|DJANGO_(SETTINGS_MODULE|CONFIGURATION)|FLASK_APP|DATABASE_URL"
    r"|AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|(DEFAULT_)?REGION)"
)
_NOT_CODE = re.compile(r"(^|/)(\.env|Dockerfile|Makefile)|compose|\.(md|rst|txt|lock|sh|example)$")
_HOST_WORD = re.compile(r"(?i)(HOST(NAME)?|SERVER|ADDR(ESS)?)$")


@dataclass(frozen=True)
class ServerAddress:
    kind: ServerKind
    host: str
    port: int
    user: str
    password: str
    database: str


def addresses_in(text: str) -> list[ServerAddress]:
    kinds: dict[str, ServerKind] = {"p": "postgres", "m": "mysql", "r": "redis", "v": "redis"}
    return [
        ServerAddress(
            kind := kinds[url["scheme"][0]],
            url["host"],
            int(url["port"] or USUAL_PORTS[kind]),
            *(unquote(url[part] or "") for part in ("user", "password", "database")),
        )
        for url in _URL.finditer(text)
    ]


def interpolate(text: str, known: Mapping[str, str]) -> str:
    """Fill in `$NAME`, `${NAME:-default}` and their like, never from the worker's environment."""

    def fill(found: re.Match[str]) -> str:
        dollar, short, name, colon, operator, other = found.groups()
        value = known.get(short or name)
        is_set = bool(value) if colon else value is not None
        if operator == ("+" if is_set else "-"):
            return interpolate(other, known)
        return dollar or value or ""

    return _REFERENCE.sub(fill, text)


def parse_dotenv(text: str | None) -> dict[str, str]:
    values: dict[str, str] = {}
    for entry in parse_stream(io.StringIO(text or "")):
        if entry.key and entry.value is not None:
            # A bare `$` is more often a part of a password than a reference.
            has_reference = "${" in entry.value and "='" not in entry.original.string
            values[entry.key] = interpolate(entry.value, values) if has_reference else entry.value
    return values


def settable(variables: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in variables.items()
        if VARIABLE_NAME.fullmatch(name) and "\0" not in value
        if not (RESERVED_VARIABLES.fullmatch(name) or _FOR_CI_ALONE.fullmatch(name))
    }


def used(tree: Tree, root: ProjectRoot, names: Collection[str]) -> set[str]:
    """Those of the variables that the project's code or tests can be seen to read."""
    if not (names := [name for name in names if VARIABLE_NAME.fullmatch(name)]):
        return set()
    lines = [m.text for m in tree.search("\n".join(names)) if is_code(root, m.path)]
    found = set(re.findall(r"\w+", "\n".join(lines)))
    # A class of settings may spell a name in lower case, and give its prefix apart.
    paths = (path for path in tree.paths if SETTINGS_FILE.search(path) and path.endswith(".py"))
    settings = "\n".join(tree.read_many(path for path in paths if is_code(root, path)).values())
    fields = {name.upper() for name in re.findall(r"(?m)^ +(\w+) *:", settings)}
    prefixes = ["", *re.findall(r"""prefix\W+(\w+)['"]""", settings)]
    found |= {prefix.upper() + name for prefix in prefixes for name in fields}
    return {name for name in names if name in found or _READ_BY_OTHERS.fullmatch(name)}


def is_code(root: ProjectRoot, path: str) -> bool:
    within = path.removeprefix(f"{root.folder}/")
    is_own = layout.is_production(within) or (layout.is_test(within) and "example" not in within)
    return root.holds(path) and is_own and not _NOT_CODE.search(path)


def on_loopback(variables: Mapping[str, str], hosts: Mapping[str, ServerSpec]) -> dict[str, str]:
    """Put each server's address here in the place of the host name that its container has."""
    changed = dict(variables)
    for host, server in hosts.items():
        address, name = f"{LOOPBACK}:{server.port}", re.escape(host)
        in_url = rf"(?:(?<=://)|(?<=@)|(?<=@tcp\()){name}(:\d+)?(?=[/?),]|$)|^{name}:\d{{4,5}}$"
        for key, value in variables.items():
            if value == host and _HOST_WORD.search(key):
                changed[key] = LOOPBACK
                if server.port != USUAL_PORTS[server.kind]:
                    changed[_HOST_WORD.sub("PORT" if key.isupper() else "port", key)] = str(
                        server.port
                    )
            elif re.search(rf"\bhost={name}(\s|$)", value):
                rest = re.sub(r"\b(host|port)=\S+ ?", "", value)
                changed[key] = f"host={LOOPBACK} port={server.port} {rest}".strip()
            elif "image" not in key.lower() and re.search(r"://|@tcp|^[\w-]+:\d+$", value):
                changed[key] = re.sub(in_url, address, changed[key])
    return changed
