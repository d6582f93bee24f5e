"""What all tables share. Each module of this package declares its own on `metadata`.

Rows are purged by their `repository_id` or `installation_id` column. A table with
`info={"expires": COLUMN}` loses the rows whose time in that column is past the retention period.
"""

import importlib
import pkgutil
from collections.abc import Mapping
from typing import Any

from sqlalchemy import BigInteger, ColumnElement, Connection, Double, Integer, MetaData, Table
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "pk": "pk_%(table_name)s",
    }
)

# SQLite counts up by itself only in a column that is declared INTEGER.
Serial = BigInteger().with_variant(Integer, "sqlite")


class Now(FunctionElement[float]):
    """Seconds since 1970 by the database's clock, the only one that all machines share."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _now_in_sqlite(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(Now, "postgresql")
def _now_in_postgresql(*_: Any, **__: Any) -> str:
    return "CAST(EXTRACT(EPOCH FROM clock_timestamp()) AS DOUBLE PRECISION)"


def insert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
    is_sqlite = connection.dialect.name == "sqlite"
    return sqlite.insert(table) if is_sqlite else postgresql.insert(table)


def upsert(
    connection: Connection,
    table: Table,
    key: Mapping[str, Any],
    values: Mapping[str, Any],
    replace_if: ColumnElement[bool] | None = None,
) -> bool:
    """Add the row, or give `values` to the one that has this key. Return whether it did either."""
    new = insert(connection, table).values({**key, **values})
    changes = {name: new.excluded[name] for name in values}
    put = new.on_conflict_do_update(index_elements=list(key), set_=changes, where=replace_if)
    return connection.execute(put.returning(*table.primary_key)).first() is not None


def storable(text: str) -> str:
    """PostgreSQL refuses NUL, and both drivers refuse half a surrogate pair."""
    return text.replace("\0", "").encode(errors="replace").decode()


def whole_schema() -> MetaData:
    """`metadata` with every table on it, whichever modules this process has needed so far."""
    package = importlib.import_module("bot.store")
    for module in pkgutil.iter_modules(package.__path__, "bot.store."):
        if not module.ispkg:
            importlib.import_module(module.name)
    return metadata
