"""Scores, and how far each repository's issues have been checked for security labels."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_FAILING = ("reproduced", "partially_reproduced", "as_described")


def upgrade() -> None:
    op.add_column("repositories", sa.Column("checked_until", sa.Double(), nullable=True))
    scores = op.create_table(
        "scores",
        sa.Column("repository_id", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("shadow", sa.Boolean(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("usd", sa.Double(), nullable=False),
        sa.Column("fixed", sa.Boolean(), nullable=True),
        sa.Column("stance", sa.Text(), nullable=True),
        sa.Column("note", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("repository_id", "number", "shadow", name=op.f("pk_scores")),
    )
    stored = sa.text(
        "SELECT repository_id, number, shadow, title, verdict, report FROM reports "
        "WHERE verdict IS NOT NULL"
    )
    op.bulk_insert(scores, [_score(dict(it)) for it in op.get_bind().execute(stored).mappings()])


def _score(row: dict[str, object]) -> dict[str, object]:
    report = json.loads(str(row.pop("report")))
    cost = report.get("appendix", {}).get("cost", {})
    was_fixed = row["verdict"] == "already_fixed" and report.get("supersedes") in _FAILING
    return row | {
        "shadow": bool(row["shadow"]),
        "verdict": report["supersedes"] if was_fixed else row["verdict"],
        "seconds": cost.get("seconds", 0) - cost.get("stage_seconds", {}).get("Bisecting", 0),
        "usd": cost.get("usd") or 0,
        "fixed": was_fixed or None,
    }
