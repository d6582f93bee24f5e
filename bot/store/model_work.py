"""What the model has found for a job that is not finished, so that a restart need not pay again."""

from sqlalchemy import BigInteger, Column, Double, Engine, LargeBinary, Table, Text, select

from bot.store.schema import Now, insert, metadata, upsert

_UNFINISHED = " unfinished"  # Follows the commit, in the row of a conversation that is under way.
_TYPE = "type"  # In the commit's place, in the row of the classification.

model_work = Table(
    "model_work",
    metadata,
    Column("key", Text, primary_key=True),
    Column("base", Text, primary_key=True),  # The commit that it looked at.
    Column("repository_id", BigInteger, nullable=False),
    Column("findings", LargeBinary, nullable=False),
    Column("saved_at", Double, nullable=False),
    info={"expires": "saved_at"},
)


class ModelWork:
    def __init__(self, engine: Engine, repository_id: int, key: str) -> None:
        self._engine = engine
        self._job = {"repository_id": repository_id, "key": key}

    def by_base(self) -> dict[str, bytes]:
        """The findings that were handed in."""
        rows = self._rows().items()
        return {key: kept for key, kept in rows if key != _TYPE and not key.endswith(_UNFINISHED)}

    def classification(self) -> bytes | None:
        return self._rows().get(_TYPE)

    def save_classification(self, classification: bytes) -> None:
        self.save(_TYPE, classification)

    def unfinished(self) -> dict[str, bytes]:
        """By base, the conversations that have led to no findings yet."""
        rows = self._rows()
        bases = {base.removesuffix(_UNFINISHED) for base in rows} - rows.keys()
        return {base: rows[base + _UNFINISHED] for base in bases}

    def save_unfinished(self, base: str, conversation: bytes) -> None:
        key = {"key": self._job["key"], "base": base + _UNFINISHED}
        values = {**self._job, "findings": conversation, "saved_at": Now()}
        with self._engine.begin() as connection:
            upsert(connection, model_work, key, values)

    def save(self, base: str, findings: bytes) -> None:
        row = {**self._job, "base": base, "findings": findings, "saved_at": Now()}
        with self._engine.begin() as connection:
            connection.execute(insert(connection, model_work).values(row).on_conflict_do_nothing())

    def forget(self) -> None:
        with self._engine.begin() as connection:
            connection.execute(model_work.delete().filter_by(**self._job))

    def _rows(self) -> dict[str, bytes]:
        query = select(model_work.c.base, model_work.c.findings).filter_by(**self._job)
        with self._engine.connect() as connection:
            return {row.base: row.findings for row in connection.execute(query)}
