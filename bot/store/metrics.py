"""The counts of every process, added up."""

import sqlalchemy as sa

from bot.store.schema import Now, insert, metadata
from bot.support import metrics

counters = sa.Table(
    "counters",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("label", sa.Text, primary_key=True),
    sa.Column("value", sa.Double, nullable=False),
)

rate_limits = sa.Table(
    "rate_limits",
    metadata,
    sa.Column("installation_id", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("resource", sa.Text, primary_key=True),
    sa.Column("remaining", sa.BigInteger, nullable=False),
    sa.Column("reset_at", sa.Double, nullable=False),
    info={"expires": "reset_at"},
)


class Totals:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def save(self) -> None:
        """Add what this process has counted since it last did so."""
        changes = metrics.take()
        if not (changes.added or changes.rate_limits):
            return
        try:
            with self._engine.begin() as connection:
                self._add(connection, changes)
        except sa.exc.SQLAlchemyError:
            metrics.put_back(changes)
            raise

    def _add(self, connection: sa.Connection, changes: metrics.Changes) -> None:
        # Sorted, so that two processes lock the rows in the same order.
        if added := sorted(changes.added.items()):
            adding = insert(connection, counters)
            connection.execute(
                adding.on_conflict_do_update(
                    index_elements=["name", "label"],
                    set_={"value": counters.c.value + adding.excluded.value},
                ),
                [{"name": name, "label": label, "value": n} for (name, label), n in added],
            )
        if limits := sorted(changes.rate_limits.items()):
            noting = insert(connection, rate_limits)
            old, new = rate_limits.c, noting.excluded
            is_later = (new.reset_at > old.reset_at) | (
                (new.reset_at == old.reset_at) & (new.remaining < old.remaining)
            )
            connection.execute(
                noting.on_conflict_do_update(
                    index_elements=["installation_id", "resource"],
                    set_={"remaining": new.remaining, "reset_at": new.reset_at},
                    where=is_later,
                ),
                [dict(zip(old.keys(), (*key, *value), strict=True)) for key, value in limits],
            )

    def counts(self) -> dict[metrics.Series, float]:
        with self._engine.connect() as connection:
            return {(name, label): n for name, label, n in connection.execute(counters.select())}

    def least_rate_limit_left(self) -> dict[str, int]:
        """For each resource, the requests left to the installation that has fewest."""
        query = (
            sa.select(rate_limits.c.resource, sa.func.min(rate_limits.c.remaining))
            .where(rate_limits.c.reset_at > Now())
            .group_by(rate_limits.c.resource)
        )
        with self._engine.connect() as connection:
            return dict(connection.execute(query).all())
