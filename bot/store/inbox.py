"""Deliveries that have been acknowledged, on their way to the queue."""

import itertools
import json
import secrets
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import sqlalchemy as sa

from bot.store.schema import Now, Serial, insert, metadata
from handlers.requests import Request

# GitHub can redeliver for three days, and GitHub Enterprise Server for seven.
REMEMBERED_SECONDS = 8 * 24 * 3600
_IDS_PER_QUERY = 500
_NOW = sa.select(Now()).scalar_subquery()  # Read once, so that an index can be searched by it.

inbox = sa.Table(
    "inbox",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("delivery_id", sa.Text, nullable=False, unique=True),
    sa.Column("received_at", sa.Double, nullable=False, index=True),
    sa.Column("tries", sa.Integer, nullable=False),
    # These three are emptied once the request is in the queue.
    sa.Column("repository_id", sa.BigInteger),
    sa.Column("request", sa.Text),
    sa.Column("due_at", sa.Double),
    sa.Index("ix_inbox_due", "due_at", "id"),
)


class Delivery(NamedTuple):
    id: str
    repository_id: int | None
    request: str  # JSON.

    @classmethod
    def of(cls, delivery_id: str, request: Request) -> Self:
        stored = request.model_dump(mode="json")
        return cls(delivery_id, stored.get("repository_id"), json.dumps(stored))


class Inbox:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def store(self, deliveries: Sequence[Delivery]) -> None:
        """Commit them all at once. One that is already known is left alone."""
        with self._engine.begin() as connection:
            _insert(connection, deliveries)

    def probe(self) -> None:
        """Raise unless a delivery could be stored now. A full database can still be read."""
        # Random, or PostgreSQL would compress it into a page that it already has.
        trial = Delivery(f"probe {secrets.token_hex()}", None, secrets.token_hex(8192))
        with self._engine.begin() as connection:
            _insert(connection, [trial])
            connection.execute(inbox.delete().where(inbox.c.delivery_id == trial.id))

    def known(self, delivery_ids: Iterable[str]) -> set[str]:
        found: set[str] = set()
        rest = iter(delivery_ids)
        with self._engine.connect() as connection:
            while some := list(itertools.islice(rest, _IDS_PER_QUERY)):
                query = sa.select(inbox.c.delivery_id).where(inbox.c.delivery_id.in_(some))
                found.update(connection.scalars(query))
        return found

    def claim(self, most: int, seconds: float) -> list[Delivery]:
        """Take the oldest, and hide them from other workers for `seconds`.

        Whatever is not marked as moved by then comes back, behind new deliveries and after a
        longer wait each time. So one that can never be moved holds up no other.
        """
        due = sa.select(inbox.c.id).where(inbox.c.due_at <= _NOW)
        with self._engine.connect() as connection:
            if connection.scalar(due.limit(1)) is None:
                return []  # An idle worker takes no write lock.
        oldest = due.order_by(inbox.c.due_at, inbox.c.id).limit(most)
        tries = inbox.c.tries + 1
        claiming = (
            inbox.update()
            .where(inbox.c.id.in_(oldest.with_for_update(skip_locked=True)))
            .values(tries=tries, due_at=Now() + sa.literal(float(seconds)) * tries * tries)
            .returning(inbox.c.id, inbox.c.delivery_id, inbox.c.repository_id, inbox.c.request)
        )
        with self._engine.begin() as connection:
            return [Delivery(*row[1:]) for row in sorted(connection.execute(claiming))]

    def mark_moved(self, delivery_ids: Sequence[str]) -> None:
        """Keep only the ids, by which a repeated delivery is known."""
        moved = inbox.update().where(inbox.c.delivery_id.in_(delivery_ids))
        with self._engine.begin() as connection:
            connection.execute(moved.values(repository_id=None, request=None, due_at=None))

    def expire(self) -> None:
        """Forget moved deliveries that GitHub can no longer repeat. Waiting ones always stay."""
        is_old = inbox.c.received_at < _NOW - REMEMBERED_SECONDS
        with self._engine.begin() as connection:
            connection.execute(inbox.delete().where(is_old, inbox.c.due_at.is_(None)))

    def waiting(self) -> tuple[int, float]:
        """How many have not been moved, and how many seconds the oldest of them has waited."""
        age = sa.func.coalesce(Now() - sa.func.min(inbox.c.received_at), 0)
        query = sa.select(sa.func.count(), age)
        with self._engine.connect() as connection:
            count, oldest = connection.execute(query.where(inbox.c.due_at >= 0)).one()
        return count, oldest


def _insert(connection: sa.Connection, deliveries: Sequence[Delivery]) -> None:
    new = insert(connection, inbox).values(received_at=Now(), tries=0, due_at=0)
    rows = [
        {"delivery_id": delivery_id, "repository_id": repository_id, "request": request}
        for delivery_id, repository_id, request in deliveries
    ]
    connection.execute(new.on_conflict_do_nothing(), rows)
