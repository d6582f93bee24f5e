"""Removes rows: those that are past the retention period, and those of an uninstalled App."""

from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from bot.store.database import exclusive
from bot.store.inbox import Inbox
from bot.store.schema import Now, Serial, metadata, whole_schema

_IDS_AT_ONCE = 500

# What tells each worker to clear its own disk. These rows hold ids only.
removals = sa.Table(
    "removals",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("uninstalled", sa.BigInteger),  # The installation, if all of it went.
    sa.Column("repository_ids", sa.JSON, nullable=False),
    sa.Column("workflows_deleted", sa.Boolean, nullable=False, default=False),
    sa.Column("removed_at", sa.Double, nullable=False),
    sqlite_autoincrement=True,
    info={"expires": "removed_at"},
)


@dataclass(frozen=True)
class Removal:
    id: int
    uninstalled: int | None
    repository_ids: list[int]
    workflows_deleted: bool
    removed_at: float


def purge(
    engine: sa.Engine, installation_id: int, repository_ids: Collection[int], uninstalled: bool
) -> None:
    """Delete all rows about these repositories, and about the installation if it is gone.

    Their running jobs stop. The workers then delete the stored steps, mirrors and caches.
    """
    Inbox(engine).discard(installation_id, None if uninstalled else repository_ids)
    tables = whole_schema().sorted_tables[::-1]
    of_installations = [table for table in tables if uninstalled and "installation_id" in table.c]
    with exclusive(engine, "jobs") as connection:
        found = set(repository_ids)  # GitHub's event may not list them all.
        for table in of_installations:
            if "repository_id" in table.c:
                its = sa.select(table.c.repository_id).filter_by(installation_id=installation_id)
                found.update(filter(None, connection.scalars(its.distinct())))
        ids = sorted(found)
        # Jobs go first. A save that holds its job is waited for, and its rows are then deleted.
        for table in sorted(tables, key=lambda table: table.name != "jobs"):
            for start in range(0, len(ids) if "repository_id" in table.c else 0, _IDS_AT_ONCE):
                some = ids[start : start + _IDS_AT_ONCE]
                connection.execute(table.delete().where(table.c.repository_id.in_(some)))
        for table in of_installations:
            connection.execute(table.delete().filter_by(installation_id=installation_id))
        connection.execute(
            removals.insert().values(
                uninstalled=installation_id if uninstalled else None,
                repository_ids=ids,
                removed_at=Now(),
            )
        )


def was_uninstalled(engine: sa.Engine, installation_id: int) -> bool:
    """GitHub never uses an installation's id again, so its late events can be dropped."""
    with engine.connect() as connection:
        query = sa.select(removals.c.id).filter_by(uninstalled=installation_id)
        return connection.execute(query).first() is not None


def settled_removals(engine: sa.Engine, seconds: float) -> list[Removal]:
    """Those that are at least `seconds` old."""
    query = sa.select(removals).where(removals.c.removed_at <= Now() - seconds)
    with engine.connect() as connection:
        return [Removal(*row) for row in connection.execute(query)]


def mark_workflows_deleted(engine: sa.Engine, removal: Removal) -> None:
    with engine.begin() as connection:
        connection.execute(
            removals.update().filter_by(id=removal.id).values(workflows_deleted=True)
        )


def expire(engine: sa.Engine, days: int) -> None:
    for table in whole_schema().sorted_tables:
        if column := table.info.get("expires"):
            with engine.begin() as connection:
                connection.execute(table.delete().where(table.c[column] < Now() - days * 86_400))
