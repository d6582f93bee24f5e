"""Each issue's verdict as Verdict gave it, and what became of it."""

from dataclasses import fields
from typing import Any

import sqlalchemy as sa

from bot.store.schema import metadata, storable, upsert
from report_formats.model import Report, Verdict
from report_formats.scorecard import Score, Stance

scores = sa.Table(
    "scores",
    metadata,
    sa.Column("repository_id", sa.BigInteger, primary_key=True),
    sa.Column("number", sa.BigInteger, primary_key=True),
    sa.Column("shadow", sa.Boolean, primary_key=True),
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("verdict", sa.Text, nullable=False),
    sa.Column("seconds", sa.Double, nullable=False),
    sa.Column("usd", sa.Double, nullable=False),
    sa.Column(
        "fixed", sa.Boolean
    ),  # Whether its test passed after a fix. None until that is tried.
    sa.Column("stance", sa.Text),
    sa.Column("note", sa.Text),
)

_IS_UNSETTLED = scores.c.fixed.is_not(True) & (
    scores.c.stance.is_(None)
    | ((scores.c.verdict == Verdict.INCONCLUSIVE) & (scores.c.stance != Stance.WRONG))
)


def record_score(connection: sa.Connection, key: dict[str, Any], report: Report) -> None:
    """A new verdict takes the place of the last, unless a fix or a maintainer has answered that."""
    verdict, cost = report.own_verdict, report.appendix.cost
    if verdict is None:
        connection.execute(scores.delete().filter_by(**key).where(_IS_UNSETTLED))
        return
    if verdict is Verdict.ALREADY_FIXED:
        failed = scores.c.verdict.in_([it for it in Verdict if it.shows_behaviour])
        connection.execute(scores.update().filter_by(**key).where(failed).values(fixed=True))
    row = {
        "title": storable(report.issue.title),
        "verdict": verdict,
        "seconds": cost.seconds - cost.stage_seconds.get("Bisecting", 0),  # It follows the verdict.
        "usd": cost.usd or 0,
    }
    upsert(connection, scores, key, row, _IS_UNSETTLED)


class Scores:
    def __init__(self, engine: sa.Engine, repository_id: int) -> None:
        self._engine = engine
        self._key = {"repository_id": repository_id}

    def all(self) -> list[Score]:
        """The highest number first. An issue is there twice if it has both kinds of report."""
        columns = sa.select(*(scores.c[field.name] for field in fields(Score)))
        query = columns.filter_by(**self._key).order_by(scores.c.number.desc(), scores.c.shadow)
        with self._engine.connect() as connection:
            return [_score(dict(row)) for row in connection.execute(query).mappings()]

    def verdicts(self, number: int) -> dict[bool, Verdict]:
        """The issue's scored verdicts, by whether each was a shadow run's."""
        query = sa.select(scores.c.shadow, scores.c.verdict).filter_by(**self._key, number=number)
        with self._engine.connect() as connection:
            return {shadow: Verdict(verdict) for shadow, verdict in connection.execute(query)}

    def awaits_retest(self, number: int, *, shadow: bool) -> bool:
        query = sa.select(scores).filter_by(**self._key, number=number, shadow=shadow, fixed=None)
        with self._engine.connect() as connection:
            return connection.execute(query).first() is not None

    def note_retest(self, number: int, *, shadow: bool, fixed: bool) -> None:
        self._change(scores.update().filter_by(number=number, shadow=shadow).values(fixed=fixed))

    def note_stance(self, number: int, *, shadow: bool, stance: Stance | None, note: str) -> None:
        """A verdict that was called wrong stays so, even after a new run."""
        its = scores.update().filter_by(number=number, shadow=shadow)
        open_to_change = its.where(scores.c.stance.is_distinct_from(Stance.WRONG))
        self._change(open_to_change.values(stance=stance, note=storable(note)))

    def forget_shadow(self, number: int) -> None:
        self._change(scores.delete().filter_by(number=number, shadow=True))

    def _change(self, statement: sa.Update | sa.Delete) -> None:
        with self._engine.begin() as connection:
            connection.execute(statement.filter_by(**self._key))


def _score(row: dict[str, Any]) -> Score:
    row["verdict"], row["stance"] = Verdict(row["verdict"]), row["stance"] and Stance(row["stance"])
    row["fixed"], row["note"] = bool(row["fixed"]), row["note"] or ""
    return Score(**row)
