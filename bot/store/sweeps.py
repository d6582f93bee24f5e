"""How far the sweep of each repository has come. The reports themselves are in `reports`."""

from dataclasses import asdict, dataclass, fields

from sqlalchemy import BigInteger, Boolean, Column, Double, Engine, Table, Text, select

from bot.store.schema import metadata, upsert

swept_issues = Table(
    "swept_issues",
    metadata,
    Column("repository_id", BigInteger, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("listed", Text, nullable=False),
    Column("content", Text, nullable=False),
    Column("reported_at", Double, nullable=False),
    Column("shadow", Boolean, nullable=False),
    Column("posted", Boolean, nullable=False),
    Column("finished", Boolean, nullable=False),
)


@dataclass(frozen=True)
class Swept:
    number: int
    listed: str  # A digest of what the list of issues said of it.
    content: str  # A digest of what was triaged, which Verdict's own writes don't change.
    reported_at: float  # Its report's date, which tells it from one that the App made since.
    shadow: bool  # Where its report is kept.
    posted: bool = False
    finished: bool = False  # Its sweep reached the end of the list.


class Sweeps:
    def __init__(self, engine: Engine, repository_id: int) -> None:
        self._engine = engine
        self._key = {"repository_id": repository_id}

    def all(self) -> dict[int, Swept]:
        columns = (swept_issues.c[field.name] for field in fields(Swept))
        with self._engine.connect() as connection:
            rows = connection.execute(select(*columns).filter_by(**self._key))
            return {row.number: Swept(*row) for row in rows}

    def record(self, swept: Swept) -> None:
        with self._engine.begin() as connection:
            upsert(connection, swept_issues, self._key | {"number": swept.number}, asdict(swept))

    def finish(self) -> None:
        self._update_all(finished=True)

    def restart(self) -> None:
        """Make every issue look changed."""
        self._update_all(listed="", content="")

    def _update_all(self, **values: object) -> None:
        with self._engine.begin() as connection:
            connection.execute(swept_issues.update().filter_by(**self._key).values(values))
