"""What has been used of each allowance. A job's key is counted once, however often it asks."""

from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from bot.store.database import exclusive
from bot.store.schema import Now, metadata

Scope = Literal["repository", "author"]

_DAY = 86_400
_SMALLEST_USD = 0.01

runs = sa.Table(
    "runs",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("repository_id", sa.BigInteger, nullable=False),
    sa.Column("author", sa.Text),  # None for a run that counts against no person.
    sa.Column("granted_usd", sa.Double, nullable=False),
    sa.Column(
        "usd", sa.Double, nullable=False
    ),  # All that was granted, until the real cost is known.
    sa.Column("short_of", sa.Text),
    sa.Column("at", sa.Double, nullable=False),
    sa.Index(None, "repository_id", "at"),
    sa.Index(None, "author", "at"),
    info={"expires": "at"},
)

allowances = sa.Table(
    "allowances",
    metadata,
    sa.Column("repository_id", sa.BigInteger, primary_key=True),
    sa.Column("topic", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("at", sa.Double, nullable=False),
    info={"expires": "at"},
)


@dataclass(frozen=True)
class Cap:
    runs: int
    usd: float


@dataclass(frozen=True)
class Grant:
    may_run: bool
    usd: float = 0
    short_of: Scope | None = None  # Whose cap refused the run, or left it nothing for the model.


class Allowances:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def start_run(
        self,
        key: str,
        repository_id: int,
        author: str | None,
        caps: dict[Scope, Cap],
        wanted_usd: float,
    ) -> Grant:
        """Count a run, and set its spend aside so that runs at once can't pass a cap together."""
        author = author and author.lower()
        whose: dict[Scope, sa.ColumnElement[bool]] = {
            "repository": runs.c.repository_id == repository_id
        }
        if author:
            whose["author"] = runs.c.author == author
        with exclusive(self._engine, "usage") as connection:
            if known := connection.execute(sa.select(runs).filter_by(key=key)).first():
                return Grant(True, known.granted_usd, known.short_of)
            grant = Grant(True, wanted_usd)
            for scope, where in whose.items():
                count, spent = _today(connection, where)
                if count >= caps[scope].runs:
                    return Grant(False, short_of=scope)
                if grant.usd and (left := caps[scope].usd - spent) < grant.usd:
                    grant = Grant(True, left) if left >= _SMALLEST_USD else Grant(True, 0, scope)
            connection.execute(
                runs.insert().values(
                    key=key,
                    repository_id=repository_id,
                    author=author,
                    granted_usd=grant.usd,
                    usd=grant.usd,
                    short_of=grant.short_of,
                    at=Now(),
                )
            )
        return grant

    def settle(self, key: str, usd: float) -> None:
        with self._engine.begin() as connection:
            connection.execute(runs.update().filter_by(key=key).values(usd=usd))

    def release(self, key: str) -> None:
        """Take back a run that was counted and will not start."""
        with self._engine.begin() as connection:
            connection.execute(runs.delete().filter_by(key=key))

    def allow(
        self, repository_id: int, topic: str, key: str, limit: int = 1, *, daily: bool = False
    ) -> bool:
        """Whether `key` is among the first `limit` to ask about `topic`, ever or today."""
        with exclusive(self._engine, "usage") as connection:
            if daily:
                topic = f"{topic} since {_midnight(connection):.0f}"
            row = {"repository_id": repository_id, "topic": topic}
            keys = set(connection.scalars(sa.select(allowances.c.key).filter_by(**row)))
            if key in keys or len(keys) >= limit:
                return key in keys
            connection.execute(allowances.insert().values(**row, key=key, at=Now()))
        return True


def _midnight(connection: sa.Connection) -> float:
    return connection.execute(sa.select(Now())).scalar_one() // _DAY * _DAY


def _today(connection: sa.Connection, where: sa.ColumnElement[bool]) -> tuple[int, float]:
    totals = sa.select(sa.func.count(), sa.func.coalesce(sa.func.sum(runs.c.usd), 0.0))
    count, usd = connection.execute(totals.where(where, runs.c.at >= _midnight(connection))).one()
    return count, usd
