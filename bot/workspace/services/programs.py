"""Finds each server's programs, and writes the commands that set it up and start it."""

import re
import shlex
from dataclasses import dataclass

from packaging.version import Version

from bot.config.services import ServerKind, split_image
from bot.workspace import runtimes
from bot.workspace.checkout import Checkout
from bot.workspace.runtimes import ANY, Allowed, Pin, Runtime, RuntimeKind
from bot.workspace.services.model import STOOD_IN_FOR, USUAL_PORTS, ServerSpec
from bot.workspace.versions import numbers_in

_KINDS: dict[ServerKind, RuntimeKind] = {
    "postgres": RuntimeKind("PostgreSQL", "postgresql", oldest=(11,)),
    "mysql": RuntimeKind("MySQL", "mysql-server", oldest=(8,)),
    "redis": RuntimeKind("Redis", "redis-server"),
}
_MYSQL_CLIENT = RuntimeKind("MySQL's client", "mysql-client")
_PROGRAMS = {"postgres": "postgres", "mysql": "mysqld", "redis": "redis-server"}
_CLIENTS = {
    "postgres": "psql createdb createuser dropdb dropuser pg_dump pg_restore pg_isready",
    "mysql": "mysql mysqladmin mysqldump",
    "redis": "redis-cli",
}
_EXTENSIONS = ("pgvector", "postgis")  # A package of either fits one major version of PostgreSQL.
# The last series whose accounts have the kind of password that clients of older servers expect.
_OLDEST_MYSQL = Allowed("8.0", lambda version: version.release[:2] == (8, 0))
_LIST = """for program in /usr/lib/postgresql/*/bin/"$0" /usr/local/bin/"$0" /usr/*bin/"$0"; do
    [ -x "$program" ] && echo "$program $("$program" --version)"
done"""
_SCRAM_SINCE, _ICU_SINCE = 14, 15


@dataclass(frozen=True)
class ServerPrograms:
    version: Version
    prefix: str
    client_prefix: str
    extension_prefix: str


def obtain(checkout: Checkout, server: ServerSpec, *, needs_client: bool) -> ServerPrograms:
    """The worker's own if its version fits, or else a download. Raises `MissingRuntimeError`."""
    name, kind = split_image(server.image)[0], _KINDS[server.kind]
    pin = Pin(server.source, server.version) if server.version else None
    extension = ""
    if name in _EXTENSIONS:
        extension = runtimes.choose(checkout, RuntimeKind(name, name), []).prefix
        packages = checkout.inspect(["ls", f"{extension}/conda-meta"]).output
        major = numbers_in(packages.partition("libpq-")[2])[:1]
        built_for = Allowed(f"for {name}", lambda version: version.release[:1] == major)
        runtime = runtimes.choose(checkout, kind, [], allowed=built_for)
        is_as_named = not pin or runtime.version.major == pin.numbers[0]
    else:
        is_as_named = name not in STOOD_IN_FOR
        runtime = runtimes.choose(
            checkout,
            kind,
            _installed(checkout, _PROGRAMS[server.kind]),
            allowed=_OLDEST_MYSQL if _is_old_mysql(server) else ANY,
            pin=pin if is_as_named else None,
            usual={"mysql": (8,), "redis": (7,)}.get(server.kind, ()),
        )
    if not is_as_named:
        checkout.notes.append(f"{kind.name} {runtime.version} stood in for `{server.image}`.")
    client = runtime
    if server.kind == "mysql" and runtime.mounts and needs_client:
        client = runtimes.choose(checkout, _MYSQL_CLIENT, [], usual=runtime.version.release)
    return ServerPrograms(runtime.version, runtime.prefix, client.prefix, extension)


def _is_old_mysql(server: ServerSpec) -> bool:
    return server.kind == "mysql" and (() < server.version < (8,) or "mariadb" in server.image)


def _installed(checkout: Checkout, program: str) -> list[Runtime]:
    listing = checkout.inspect(["sh", "-c", _LIST, program]).output
    lines = re.findall(r"(?m)^(/\S*)/s?bin/\S+ (?!.*MariaDB).*?[ =](\d+\.[\d.]*\d)", listing)
    found = [Runtime(Version(version), prefix) for prefix, version in lines]
    return sorted(found, key=lambda runtime: runtime.version, reverse=True)


def recipe(server: ServerSpec, programs: ServerPrograms) -> str:
    """The shell text that `sandboxed/launch.sh` reads. Its commands run in the data's folder."""
    writers = {"postgres": _postgres, "mysql": _mysql, "redis": _redis}
    initialise, serve = writers[server.kind](server, programs)
    clients = (f"{programs.client_prefix}/bin/{name}" for name in _CLIENTS[server.kind].split())
    return (
        f"title={server.title}\n"
        f"signal={'INT' if server.kind == 'postgres' else 'TERM'}\n"
        f"clients='{' '.join(clients)}'\n"
        f"PATH={programs.prefix}/bin:{programs.prefix}/sbin:/usr/bin:/bin\n"
        f"initialise() {{\n{initialise}\n}}\n"
        f"serve() {{\nexec {serve}\n}}\n"
    )


def _postgres(server: ServerSpec, programs: ServerPrograms) -> tuple[str, str]:
    version, paths = programs.version, []
    if extension := programs.extension_prefix:
        paths.append(f"--extension_control_path=$system:{extension}/share")
        paths.append(f"--dynamic_library_path=$libdir:{extension}/lib")
    hashed = "scram-sha-256" if version.major >= _SCRAM_SINCE else "md5"
    initdb = ["initdb", "-D", ".", "-U", server.user, "-E", "UTF8", "--locale=C.UTF-8", "-N"]
    initdb += ["--wal-segsize=1", "--auth-local=trust"]
    initdb += [f"--auth-host={hashed}", "--pwfile=../password"] if server.password else ["-Atrust"]
    ways = [initdb]
    # The image sorts text as English does, and the sandbox has no such locale but ICU's.
    if version.major >= _ICU_SINCE and not server.sorts_by_bytes:
        ways.insert(0, [*initdb, "--locale-provider=icu", "--icu-locale=en-US"])
    lines = [_printed(server.password) + " > ../password", " || ".join(map(shlex.join, ways))]
    single = shlex.join(["postgres", "--single", "-F", "-D", ".", "--exit_on_error=on", *paths])
    database = server.database.replace('"', '""')
    if database != "postgres":
        lines.append(_printed(f'CREATE DATABASE "{database}"') + f" | {single} postgres")
    if split_image(server.image)[0] == "postgis":
        lines.append(f"echo CREATE EXTENSION postgis | {single} {shlex.quote(server.database)}")
    serve = ["postgres", "-D", ".", "-p", str(server.port), "-k", "/tmp", "-h", "localhost", "-F"]
    serve += ["--full_page_writes=off", "--shared_buffers=32MB", "--timezone=UTC", *server.options]
    return "\n".join(lines), shlex.join([*serve, *paths])


def _mysql(server: ServerSpec, programs: ServerPrograms) -> tuple[str, str]:
    def text(value: str) -> str:
        return "'" + value.replace("\\", "\\\\").replace("'", "''") + "'"

    database = "`" + server.database.replace("`", "``") + "`"
    statements = [
        f"ALTER USER root@localhost IDENTIFIED BY {text(server.root_password)};",
        f"CREATE USER root@'%' IDENTIFIED BY {text(server.root_password)};",
        "GRANT ALL ON *.* TO root@'%' WITH GRANT OPTION;",
        *([f"CREATE DATABASE IF NOT EXISTS {database};"] if server.database else []),
    ]
    if server.user != "root":
        account = f"{text(server.user)}@'%'"
        statements.append(f"CREATE USER {account} IDENTIFIED BY {text(server.password)};")
        statements += [f"GRANT ALL ON {database}.* TO {account};"] if server.database else []
    options = ["--innodb-redo-log-capacity=8M", "--innodb-doublewrite=OFF", "--skip-log-bin"]
    options += [
        "--innodb-use-native-aio=OFF",
        "--innodb-buffer-pool-size=32M",
        "--loose-mysqlx=OFF",
    ]
    if _is_old_mysql(server) and _OLDEST_MYSQL.admits(programs.version):
        options.append("--default-authentication-plugin=mysql_native_password")
    mysqld = f'mysqld --no-defaults --datadir="$PWD" {shlex.join([*options, *server.options])}'
    initialise = (
        f"{_printed(*statements)} > ../accounts.sql\n"
        f'{mysqld} --initialize-insecure --init-file="$PWD/../accounts.sql"'
    )
    # A client that is given "localhost" looks for this socket.
    socket = "/tmp/mysql.sock" if server.port == USUAL_PORTS["mysql"] else '"$PWD/mysql.sock"'
    listen = f"--port={server.port} --socket={socket} --skip-name-resolve"
    return initialise, f"{mysqld} {listen} --performance-schema=OFF"


def _redis(server: ServerSpec, programs: ServerPrograms) -> tuple[str, str]:
    # With a rule for saving, it also saves when it is stopped, and so keeps what a migration wrote.
    serve = ["redis-server", "--port", str(server.port), "--save", "86400", "1", *server.options]
    serve += ["--requirepass", server.password] if server.password else []
    return ":", shlex.join(serve)


def _printed(*lines: str) -> str:
    return shlex.join(["printf", r"%s\n", *lines])
