"""Deliveries that have been acknowledged, on their way to the queue."""

import itertools
import json
import secrets
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self
from weakref import WeakKeyDictionary

import sqlalchemy as sa
from sqlalchemy.schema import CreateIndex, CreateTable, ExecutableDDLElement

from bot.store.database import open_engine
from bot.store.schema import Now, Serial, insert, metadata
from handlers.requests import Request

# GitHub can redeliver for three days, and GitHub Enterprise Server for seven.
REMEMBERED_SECONDS = 8 * 24 * 3600
_IDS_PER_QUERY = 500
_NOW = sa.select(Now()).scalar_subquery()  # Read once, so that an index can be searched by it.

_own_files: WeakKeyDictionary[sa.Engine, sa.Engine] = WeakKeyDictionary()

# On SQLite its rows are in a second file, which a migration that changes it must change too.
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

    @property
    def installation_id(self) -> int | None:
        with suppress(ValueError, LookupError):  # A damaged row must not stop a purge.
            return int(json.loads(self.request)["installation_id"])
        return None


class Inbox:
    def __init__(self, engine: sa.Engine) -> None:
        self.engine = _own_file(engine) if engine.dialect.name == "sqlite" else engine

    def store(self, deliveries: Sequence[Delivery]) -> None:
        """Commit them all at once. One that is already known is left alone."""
        with self.engine.begin() as connection:
            _insert(connection, deliveries)

    def probe(self) -> None:
        """Raise unless a delivery could be stored now. A full database can still be read."""
        # Random, or PostgreSQL would compress it into a page that it already has.
        trial = Delivery(f"probe {secrets.token_hex()}", None, secrets.token_hex(8192))
        with self.engine.begin() as connection:
            _insert(connection, [trial])
            connection.execute(inbox.delete().where(inbox.c.delivery_id == trial.id))

    def known(self, delivery_ids: Iterable[str]) -> set[str]:
        found: set[str] = set()
        rest = iter(delivery_ids)
        with self.engine.connect() as connection:
            while some := list(itertools.islice(rest, _IDS_PER_QUERY)):
                query = sa.select(inbox.c.delivery_id).where(inbox.c.delivery_id.in_(some))
                found.update(connection.scalars(query))
        return found

    def claim(self, most: int, seconds: float) -> list[Delivery]:
        """Take the oldest, and hide them from other workers for `seconds`.

        Whatever is not marked as moved by then comes back, behind new deliveries and after a
        longer wait each time. So one that can never be moved holds up no other. Two workers
        that ask at the same moment may get some of the same, and moving one twice is harmless.
        """
        is_due, tries = inbox.c.due_at <= _NOW, inbox.c.tries + 1
        oldest = (
            sa.select(inbox.c.delivery_id, inbox.c.repository_id, inbox.c.request)
            .where(is_due)
            .order_by(inbox.c.due_at, inbox.c.id)
            .limit(most)
        )
        hide = inbox.update().values(
            tries=tries, due_at=Now() + sa.literal(float(seconds)) * tries * tries
        )
        while True:
            with self.engine.connect() as connection:
                found = [Delivery(*row) for row in connection.execute(oldest)]
            chosen = inbox.c.delivery_id.in_([each.id for each in found])
            if not found or self._change(hide.where(chosen, is_due)):
                return found

    def mark_moved(self, delivery_ids: Sequence[str]) -> None:
        """Keep only the ids, by which a repeated delivery is known."""
        moved = inbox.update().where(inbox.c.delivery_id.in_(delivery_ids))
        self._change(moved.values(repository_id=None, request=None, due_at=None))

    def discard(self, installation_id: int, repository_ids: Collection[int] | None) -> None:
        """Empty what waits for these repositories, or with None for the whole installation.

        The ids stay, so that none is fetched from GitHub again as a missed delivery.
        """
        waiting = sa.select(inbox.c.delivery_id, inbox.c.repository_id, inbox.c.request)
        with self.engine.connect() as connection:
            rows = [
                Delivery(*row) for row in connection.execute(waiting.where(inbox.c.due_at >= 0))
            ]
        theirs = (
            row.id
            for row in rows
            if row.installation_id == installation_id
            if repository_ids is None or row.repository_id in repository_ids
        )
        while some := list(itertools.islice(theirs, _IDS_PER_QUERY)):
            self.mark_moved(some)

    def expire(self) -> None:
        """Forget moved deliveries that GitHub can no longer repeat. Waiting ones always stay."""
        is_old = inbox.c.received_at < _NOW - REMEMBERED_SECONDS
        self._change(inbox.delete().where(is_old, inbox.c.due_at.is_(None)))

    def waiting(self) -> tuple[int, float]:
        """How many have not been moved, and how many seconds the oldest of them has waited."""
        age = sa.func.coalesce(Now() - sa.func.min(inbox.c.received_at), 0)
        query = sa.select(sa.func.count(), age)
        with self.engine.connect() as connection:
            count, oldest = connection.execute(query.where(inbox.c.due_at >= 0)).one()
        return count, oldest

    def _change(self, statement: sa.Executable) -> int:
        """With no transaction, a busy worker runs no Python while it holds the webhook's lock."""
        with self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            return connection.execute(statement).rowcount


def _own_file(main: sa.Engine) -> sa.Engine:
    """SQLite has one writer to a file and no fair turns: busy workers would shut webhooks out."""
    if main not in _own_files:
        path = Path(str(main.url.database))
        own = open_engine(main.url.set(database=str(path.with_stem(f"{path.stem}-inbox"))))
        parts: list[ExecutableDDLElement] = [CreateTable(inbox, if_not_exists=True)]
        parts += [CreateIndex(index, if_not_exists=True) for index in inbox.indexes]
        script = ";".join(str(each.compile(own)) for each in parts)
        sa.event.listen(own, "connect", lambda connection, _: connection.executescript(script))
        sa.event.listen(main, "engine_disposed", lambda _: own.dispose())
        _own_files[main] = own
    return _own_files[main]


def _insert(connection: sa.Connection, deliveries: Sequence[Delivery]) -> None:
    new = insert(connection, inbox).values(received_at=Now(), tries=0, due_at=0)
    rows = [
        {"delivery_id": delivery_id, "repository_id": repository_id, "request": request}
        for delivery_id, repository_id, request in deliveries
    ]
    connection.execute(new.on_conflict_do_nothing(), rows)
