"""Opens the database, and brings its schema up to date."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, func, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError
from tenacity import Retrying, retry_if_exception_message, stop_after_delay, wait_fixed

from bot.config.settings import Settings
from bot.store import migrations
from bot.support.errors import VerdictError
from bot.support.files import make_data_dir

_BUSY_SECONDS = 30


def database_url(settings: Settings) -> URL:
    if not settings.database_url:
        return URL.create("sqlite", database=str(settings.data_dir / "verdict.sqlite"))
    text = settings.database_url.get_secret_value()
    if not text.startswith(("sqlite:///", "postgres://", "postgresql://")):
        raise VerdictError("DATABASE_URL must start with postgresql://. Correct it or unset it.")
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise VerdictError("DATABASE_URL is not a valid URL. Correct it or unset it.") from None
    return url if url.drivername == "sqlite" else url.set(drivername="postgresql+psycopg")


def connect(settings: Settings, *, create: bool = True) -> Engine:
    """Open, create or migrate the database. Any process may be the first to start."""
    url = database_url(settings)
    if not create and url.drivername == "sqlite" and not Path(url.database or "").exists():
        raise VerdictError(
            f"There is no database at {url.database}. "
            "Set VERDICT_DATA_DIR or DATABASE_URL as the deployment has them."
        )
    make_data_dir(settings.data_dir)
    engine = open_engine(url)
    try:
        _bring_up_to_date(engine)
    except VerdictError:
        engine.dispose()
        raise
    except DBAPIError as error:
        engine.dispose()
        remedy = (
            "Check DATABASE_URL, and that the server is up."
            if settings.database_url
            else f"Check {engine.url.database}, and that its folder can be written."
        )
        raise VerdictError(f"Cannot open the database: {cause_of(error)}. {remedy}") from None
    return engine


@contextmanager
def connected(settings: Settings, *, create: bool = True) -> Iterator[Engine]:
    engine = connect(settings, create=create)
    try:
        yield engine
    finally:
        engine.dispose()


def _bring_up_to_date(engine: Engine) -> None:
    with engine.connect() as connection:
        if migrations.is_current(connection):
            return
    with exclusive(engine, "schema") as connection:
        if engine.dialect.name == "postgresql":  # A migration may think for as long as it needs.
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        if not migrations.is_current(connection):  # Another process may have been first.
            migrations.migrate(connection)


def open_engine(url: URL) -> Engine:
    """An engine that has not looked at the schema."""
    if url.drivername == "sqlite":
        arguments = {"timeout": _BUSY_SECONDS, "isolation_level": "IMMEDIATE"}
        engine = create_engine(url, connect_args=arguments, hide_parameters=True)
        event.listen(engine, "connect", _set_up_sqlite)
    else:
        # Without these, a server that has vanished is waited for until the kernel gives up.
        defaults = {"connect_timeout": "5", "tcp_user_timeout": "20000", "keepalives_idle": "10"}
        url = url.update_query_dict({k: v for k, v in defaults.items() if k not in url.query})
        engine = create_engine(url, pool_pre_ping=True, hide_parameters=True)
        event.listen(engine, "connect", _set_up_postgresql)
    return engine


def describe(engine: Engine) -> str:
    url, version = engine.url, ".".join(map(str, engine.dialect.server_version_info or ()))
    if engine.dialect.name == "sqlite":
        return f"SQLite {version}, {url.database}"
    return f"PostgreSQL {version}, {url.database} on {url.host or 'a socket'}"


def cause_of(error: DBAPIError) -> str:
    """The driver's first line, without the statement."""
    return str(error.orig).partition("\n")[0].rstrip(".")


@contextmanager
def exclusive(engine: Engine, name: str) -> Iterator[Connection]:
    """A transaction that waits for every other of this name, in any process."""
    with engine.begin() as connection:
        if engine.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.execute(select(func.pg_advisory_xact_lock(zlib.crc32(name.encode()))))
        yield connection


def _set_up_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    connection.execute("PRAGMA foreign_keys=ON")
    connection.execute("PRAGMA synchronous=FULL")  # A delivery is acknowledged at the commit.
    connection.execute("PRAGMA secure_delete=ON")  # What is purged leaves the file too.
    # When two processes change the journal at once, SQLite fails one without waiting.
    for attempt in Retrying(
        retry=retry_if_exception_message(match="database is locked"),
        stop=stop_after_delay(_BUSY_SECONDS),
        wait=wait_fixed(0.05),
        reraise=True,
    ):
        with attempt:
            connection.execute("PRAGMA journal_mode=WAL")  # Or a reader holds up the webhook.


def _set_up_postgresql(connection: Any, _: Any) -> None:
    # A process that is paused inside a transaction must not keep its locks.
    connection.execute("SET idle_in_transaction_session_timeout = '20s'")
    connection.commit()
