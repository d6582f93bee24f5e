"""The index of each repository's issues, and the record of what Verdict itself set on them."""

import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from bot.store.schema import insert, metadata, upsert


def _key(name: str) -> sa.Column[int]:
    return sa.Column(name, sa.BigInteger, primary_key=True, autoincrement=False)


indexed_issues = sa.Table(
    "indexed_issues",
    metadata,
    _key("repository_id"),
    _key("number"),
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("state_reason", sa.Text),
    sa.Column("labels", sa.JSON, nullable=False),
    sa.Column("type_name", sa.Text),
    sa.Column("created", sa.BigInteger, nullable=False),
    sa.Column("updated", sa.BigInteger, nullable=False),
    sa.Column("closed", sa.BigInteger),
    sa.Column("terms", sa.LargeBinary, nullable=False),
    sa.Column("quoted_failure", sa.Text),
    sa.Column("observed_failure", sa.Text),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Index("indexed_issues_revision", "repository_id", "revision"),
    sa.Index("indexed_issues_quoted", "repository_id", "quoted_failure"),
    sa.Index("indexed_issues_observed", "repository_id", "observed_failure"),
)

index_progress = sa.Table(
    "index_progress",
    metadata,
    _key("repository_id"),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("read_until", sa.BigInteger),
    sa.Column("next_old_page", sa.Integer),
)

own_ratings = sa.Table(
    "own_ratings",
    metadata,
    _key("repository_id"),
    _key("number"),
    sa.Column("subject", sa.Text, primary_key=True),  # "label:bug", "type" or "field:12"
    sa.Column("value", sa.Text, nullable=False),
)


@dataclass(frozen=True)
class IndexedIssue:
    """One issue. Times are seconds since the epoch."""

    number: int
    title: str
    body: str
    state: str
    state_reason: str | None
    labels: Sequence[str]
    type_name: str | None
    created: int
    updated: int
    closed: int | None
    terms: bytes
    quoted_failure: str | None
    observed_failure: str | None = None


class Example(NamedTuple):
    """An issue with the labels and type that Verdict did not give it."""

    number: int
    title: str
    body: str
    labels: tuple[str, ...]
    type_name: str | None


class IndexProgress(NamedTuple):
    read_until: int | None = None  # Every change before this time is in the index.
    next_old_page: int | None = 1  # Of the first fill. None once that is complete.


class IssueIndex:
    """All that it reads and writes belongs to one repository."""

    def __init__(self, engine: sa.Engine, repository_id: int) -> None:
        self.engine = engine
        self.repository_id = repository_id

    def put(self, entries: Sequence[IndexedIssue]) -> None:
        """An entry older than the stored one is dropped: GitHub's search lags behind."""
        if not entries:
            return
        kept = ("repository_id", "number", "observed_failure")
        with self.engine.begin() as connection:
            new = insert(connection, indexed_issues)
            put = new.on_conflict_do_update(
                index_elements=["repository_id", "number"],
                set_={each.name: each for each in new.excluded if each.name not in kept},
                where=indexed_issues.c.updated <= new.excluded.updated,
            )
            common = {"repository_id": self.repository_id, "revision": self._bump(connection)}
            rows = {entry.number: vars(entry) | common for entry in entries}
            connection.execute(put, list(rows.values()))

    def forget(self, number: int) -> None:
        with self.engine.begin() as connection:
            for table in (indexed_issues, own_ratings):
                connection.execute(table.delete().where(self._in(table), table.c.number == number))

    def observe(self, number: int, failure: str | None) -> None:
        """Note the signature of the failure that a run showed."""
        this = self._in(indexed_issues) & (indexed_issues.c.number == number)
        with self.engine.begin() as connection:
            connection.execute(indexed_issues.update().where(this).values(observed_failure=failure))

    def get(self, numbers: Collection[int]) -> dict[int, IndexedIssue]:
        found = self._entries(indexed_issues.c.number.in_(numbers), len(numbers))
        return {entry.number: entry for entry in found}

    def quoting(self, failure: str, limit: int) -> list[IndexedIssue]:
        return self._entries(indexed_issues.c.quoted_failure == failure, limit)

    def failing_with(self, failure: str, limit: int) -> list[IndexedIssue]:
        return self._entries(indexed_issues.c.observed_failure == failure, limit)

    def terms_after(self, revision: int) -> Sequence[sa.Row[*tuple[Any, ...]]]:
        """Number, creation time, terms and revision of what was written after `revision`."""
        columns = indexed_issues.c["number", "created", "terms", "revision"]
        return self._rows(indexed_issues, sa.select(*columns).where(columns.revision > revision))

    def examples(self, limit: int) -> list[Example]:
        """The newest issues that have a label or a type."""
        own: dict[int, dict[str, str]] = defaultdict(dict)
        for row in self._rows(own_ratings, own_ratings.select()):
            own[row.number][row.subject] = row.value
        columns = indexed_issues.c["number", "title", "body", "labels", "type_name"]
        marked = (sa.cast(columns.labels, sa.Text) != "[]") | columns.type_name.is_not(None)
        query = sa.select(*columns).where(marked).order_by(columns.number.desc()).limit(limit)
        return [
            Example(
                number,
                title,
                body,
                tuple(name for name in labels if label_subject(name) not in own[number]),
                None if own[number].get("type") == type_name else type_name,
            )
            for number, title, body, labels, type_name in self._rows(indexed_issues, query)
        ]

    def own(self, number: int) -> dict[str, str]:
        query = own_ratings.select().where(own_ratings.c.number == number)
        return {row.subject: row.value for row in self._rows(own_ratings, query)}

    def record_own(self, number: int, subject: str, value: str) -> None:
        key = {"repository_id": self.repository_id, "number": number, "subject": subject}
        with self.engine.begin() as connection:
            upsert(connection, own_ratings, key, {"value": value})

    def progress(self) -> IndexProgress:
        rows = self._rows(index_progress, index_progress.select())
        return IndexProgress(rows[0].read_until, rows[0].next_old_page) if rows else IndexProgress()

    def save_progress(self, progress: IndexProgress) -> None:
        with self.engine.begin() as connection:
            self._bump(connection)
            update = index_progress.update().where(self._in(index_progress))
            connection.execute(update.values(progress._asdict()))

    def _bump(self, connection: sa.Connection) -> int:
        """The row stays locked until the commit, so revisions become visible in order.

        They start from the clock, so that those of a purged index are never used again.
        """
        first = {"repository_id": self.repository_id, "revision": time.time_ns() // 1000}
        bump = (
            insert(connection, index_progress)
            .values(first | IndexProgress()._asdict())
            .on_conflict_do_update(
                index_elements=["repository_id"], set_={"revision": index_progress.c.revision + 1}
            )
        )
        return int(connection.execute(bump.returning(index_progress.c.revision)).scalar_one())

    def _entries(self, condition: sa.ColumnElement[bool], limit: int) -> list[IndexedIssue]:
        columns = [indexed_issues.c[name] for name in IndexedIssue.__dataclass_fields__]
        query = sa.select(*columns).where(condition).order_by(indexed_issues.c.number.desc())
        return [IndexedIssue(*row) for row in self._rows(indexed_issues, query.limit(limit))]

    def _rows(
        self, table: sa.Table, query: sa.Select[*tuple[Any, ...]]
    ) -> Sequence[sa.Row[*tuple[Any, ...]]]:
        with self.engine.connect() as connection:
            return connection.execute(query.where(self._in(table))).all()

    def _in(self, table: sa.Table) -> sa.ColumnElement[bool]:
        return table.c.repository_id == self.repository_id


def label_subject(name: str) -> str:
    return f"label:{name.lower()}"
