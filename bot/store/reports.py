"""Each issue's latest report and its logs. They are kept here because processes share no disk."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from bot.store.captures import (
    IssueCaptures,
    captures,
    drop_other_captures,
    publish_captures,
    replace_captures,
)
from bot.store.database import exclusive
from bot.store.jobs import hold
from bot.store.schema import Now, insert, metadata, storable, upsert
from bot.store.scores import Scores, record_score, scores
from bot.support.errors import VerdictError
from report_formats.model import Report, Verdict
from report_formats.scorecard import Score

_VERSION: int = Report.model_fields["schema_version"].default

repositories = sa.Table(
    "repositories",
    metadata,
    sa.Column("repository_id", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("installation_id", sa.BigInteger),
    sa.Column("full_name", sa.Text, nullable=False),
    sa.Column("private", sa.Boolean, nullable=False),
    sa.Column("named_at", sa.Double, nullable=False),
    sa.Column("checked_until", sa.Double),  # Issues that changed before this were looked at.
)


def _key() -> list[sa.Column[Any]]:
    return [
        sa.Column("repository_id", sa.BigInteger, primary_key=True),
        sa.Column("number", sa.BigInteger, primary_key=True),
        sa.Column("shadow", sa.Boolean, primary_key=True),
    ]


reports = sa.Table(
    "reports",
    metadata,
    *_key(),
    sa.Column("withheld", sa.Boolean, nullable=False),
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("issue_type", sa.Text, nullable=False),
    sa.Column("verdict", sa.Text),
    sa.Column("priority", sa.Text),
    sa.Column("effort", sa.Text),
    sa.Column("areas", sa.JSON, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("updated_at", sa.Double, nullable=False),
    sa.Column("version", sa.BigInteger, nullable=False),
    sa.Column("report", sa.Text, nullable=False),  # Last, so that SQLite lists the rest without it.
)

report_logs = sa.Table(
    "report_logs",
    metadata,
    *_key(),
    sa.Column("saved_at", sa.Double, nullable=False, index=True),
    sa.Column(
        "logs", sa.LargeBinary, nullable=False
    ),  # Compressed JSON: each log's text by its name.
    info={"expires": "saved_at"},
)


@dataclass(frozen=True)
class StoredRepository:
    repository_id: int
    installation_id: int | None  # None: it was only ever read with a token.
    full_name: str
    private: bool


@dataclass(frozen=True)
class ListedReport:
    """What an index shows of a report."""

    number: int
    shadow: bool  # It was not posted. Such a report never replaces one that was.
    withheld: bool  # It holds the details of a suspected vulnerability.
    title: str
    issue_type: str
    verdict: Verdict | None
    priority: str | None
    effort: str | None
    areas: list[str]
    updated_at: datetime


@dataclass(frozen=True)
class StoredReport:
    report: Report
    withheld: bool


class Reports:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def save(
        self,
        repository: StoredRepository,
        number: int,
        report: Report,
        logs: Mapping[str, str] | None = None,
        taken: Mapping[str, bytes] | None = None,
        *,
        shadow: bool = False,
        withheld: bool = False,
        run: str | None = None,
        from_shadow: bool = False,
    ) -> bool:
        """Store a scrubbed report. Without `logs`, those already stored stay.

        `taken` is its screenshots and trace. Without it, only those of this very report stay.

        A job gives its `run`, and gets RunReplacedError if it has been replaced. Without one, a
        report older than the stored one is dropped, and the result is False.
        With `from_shadow`, the issue's shadow report is this one's draft: it is removed, and its
        files are taken over.
        """
        key = {"repository_id": repository.repository_id, "number": number, "shadow": shadow}
        row = _row(report) | {"withheld": withheld, "updated_at": Now()}
        packed = None if logs is None else zlib.compress(json.dumps(dict(logs)).encode())
        with exclusive(self._engine, f"reports of {repository.repository_id}") as connection:
            if run:
                hold(connection, run)
            newer = None if run else reports.c.created_at <= row["created_at"]
            if not upsert(connection, reports, key, row, newer):
                return False
            _remember(connection, repository)
            record_score(connection, key, report)
            own, source = key | {"pull": 0}, str(row["created_at"])
            drop_other_captures(connection, own, source)
            if from_shadow:
                draft = key | {"shadow": True}
                for table in (reports, scores):
                    connection.execute(table.delete().filter_by(**draft))
                its_logs = report_logs.delete().filter_by(**draft).returning(report_logs.c.logs)
                packed = connection.scalar(its_logs) or packed
                publish_captures(connection, own, source)
            if taken is not None:
                replace_captures(connection, own, source, taken)
            if packed is not None:
                upsert(connection, report_logs, key, {"logs": packed, "saved_at": Now()})
        return True

    def get(self, repository_id: int, number: int, *, shadow: bool = False) -> StoredReport | None:
        query = sa.select(reports).filter_by(
            repository_id=repository_id, number=number, shadow=shadow
        )
        with self._engine.connect() as connection:
            row = connection.execute(query).first()
        if row is None:
            return None
        if row.version > _VERSION:
            raise VerdictError(
                f"The report on #{number} was stored by a newer release. Upgrade Verdict."
            )
        return StoredReport(Report.model_validate(json.loads(row.report)), row.withheld)

    def logs(self, repository_id: int, number: int, *, shadow: bool = False) -> dict[str, str]:
        """Empty once they have expired."""
        query = sa.select(report_logs.c.logs).filter_by(
            repository_id=repository_id, number=number, shadow=shadow
        )
        with self._engine.connect() as connection:
            packed = connection.scalar(query)
        return json.loads(zlib.decompress(packed)) if packed else {}

    def captures(self, repository_id: int, number: int, *, shadow: bool = False) -> IssueCaptures:
        return IssueCaptures(self._engine, repository_id, number, shadow=shadow)

    def entries(self, repository_id: int) -> list[ListedReport]:
        """The highest number first. An issue is there twice if it has both kinds of report."""
        query = (
            sa.select(*(reports.c[field.name] for field in fields(ListedReport)))
            .filter_by(repository_id=repository_id)
            .order_by(reports.c.number.desc(), reports.c.shadow)
        )
        with self._engine.connect() as connection:
            rows = [dict(row) for row in connection.execute(query).mappings()]
        for row in rows:
            row["verdict"] = row["verdict"] and Verdict(row["verdict"])
            row["updated_at"] = datetime.fromtimestamp(row["updated_at"], UTC)
        return [ListedReport(**row) for row in rows]

    def scores(self, repository_id: int) -> list[Score]:
        return Scores(self._engine, repository_id).all()

    def counts(self) -> dict[int, int]:
        """By repository id, how many reports are neither shadow nor withheld."""
        query = (
            sa.select(reports.c.repository_id, sa.func.count())
            .filter_by(shadow=False, withheld=False)
            .group_by(reports.c.repository_id)
        )
        with self._engine.connect() as connection:
            return dict(connection.execute(query).all())

    def repositories(self) -> list[StoredRepository]:
        return sorted(self._repositories(), key=lambda each: each.full_name.lower())

    def repository(self, repository_id: int) -> StoredRepository | None:
        return next(iter(self._repositories(repository_id=repository_id)), None)

    def set_private(self, repository_id: int, private: bool) -> None:
        with self._engine.begin() as connection:
            its = repositories.update().filter_by(repository_id=repository_id)
            connection.execute(its.values(private=private))

    def unchecked_since(self, repository_id: int) -> datetime | None:
        """From when a change to an issue may have been missed. None if there is no report."""
        until = sa.select(repositories.c.checked_until).filter_by(repository_id=repository_id)
        first = sa.select(sa.func.min(reports.c.created_at)).filter_by(repository_id=repository_id)
        with self._engine.connect() as connection:
            checked, oldest = connection.scalar(until), connection.scalar(first)
        # A triage reads its issue well within a day before its report's date.
        return None if oldest is None else datetime.fromtimestamp(checked or oldest - 86_400, UTC)

    def note_checked(self, repository_id: int, until: datetime) -> None:
        with self._engine.begin() as connection:
            its = repositories.update().filter_by(repository_id=repository_id)
            connection.execute(its.values(checked_until=until.timestamp()))

    def remember(self, repository: StoredRepository) -> None:
        """Record a repository that may have no report yet."""
        with self._engine.begin() as connection:
            _remember(connection, repository)

    def forget(self, repository_id: int, number: int) -> None:
        """Remove the reports and files of an issue that was deleted."""
        with self._engine.begin() as connection:
            for table in (reports, report_logs, captures, scores):
                rows = table.delete().filter_by(repository_id=repository_id, number=number)
                connection.execute(rows)

    def _repositories(self, **equal: int) -> list[StoredRepository]:
        columns = (repositories.c[field.name] for field in fields(StoredRepository))
        query = sa.select(*columns).filter_by(**equal)
        with self._engine.connect() as connection:
            return [StoredRepository(*row) for row in connection.execute(query)]


def _row(report: Report) -> dict[str, Any]:
    return {
        "title": storable(report.issue.title),
        "issue_type": report.issue_type,
        "verdict": report.verdict,
        "priority": report.priority and storable(report.priority.value),
        "effort": report.effort and storable(report.effort.value),
        "areas": [area.value for area in report.areas],
        "created_at": report.created_at.timestamp(),
        "version": report.schema_version,
        "report": json.dumps(report.model_dump(mode="json")),
    }


def _remember(connection: sa.Connection, repository: StoredRepository) -> None:
    new = insert(connection, repositories).values(**vars(repository), named_at=Now())
    old, given = repositories.c, new.excluded
    changes = {
        "installation_id": sa.func.coalesce(given.installation_id, old.installation_id),
        "full_name": given.full_name,
        "named_at": given.named_at,
        # A job may have read the repository before it was made private.
        "private": old.private | given.private,
    }
    connection.execute(new.on_conflict_do_update(index_elements=["repository_id"], set_=changes))
