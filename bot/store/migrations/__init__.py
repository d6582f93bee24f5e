"""Brings the schema up to date. A file in `versions/` is never changed once it is released."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, column, inspect, select, table

from bot.support.errors import VerdictError

if TYPE_CHECKING:
    from alembic.config import Config

VERSION_TABLE = "verdict_schema"
_FOLDER = Path(__file__).parent
_ONE_AT_A_TIME = threading.Lock()  # Alembic keeps its state in globals.


def newest() -> int:
    return max((int(file.name[:4]) for file in _FOLDER.glob("versions/[0-9]*.py")), default=0)


def is_current(connection: Connection) -> bool:
    """Raises if a newer release has migrated the database."""
    if not inspect(connection).has_table(VERSION_TABLE):
        return False
    stored = int(connection.scalar(select(table(VERSION_TABLE, column("version_num")))) or 0)
    if stored > newest():
        raise VerdictError(
            f"The database has schema {stored}, from a newer Verdict, and this one knows "
            f"{newest()}. Upgrade Verdict, or restore a backup from before the upgrade."
        )
    return stored == newest()


def configuration(connection: Connection) -> "Config":
    """Alembic is loaded only when there is work for it, which keeps the web process small."""
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    return config


def migrate(connection: Connection) -> None:
    """All of it happens in the caller's transaction, or none."""
    from alembic import command

    with _ONE_AT_A_TIME:
        command.upgrade(configuration(connection), "head")
