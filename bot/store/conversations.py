"""What is known of each issue between jobs, and whose turn it is to write its comment."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import BigInteger, Column, ColumnElement, Double, Engine, Table, Text, select

from bot.store.schema import Now, metadata, upsert

_TURN_SECONDS = 35  # Longer than a request to GitHub may take.

conversations = Table(
    "conversations",
    metadata,
    Column("repository_id", BigInteger, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("writer", Text),
    Column("turn_ends", Double, nullable=False, default=0),
    Column("triaged_text", Text, nullable=False, default=""),
    Column("cancelled_before", BigInteger, nullable=False, default=0),
)


class TurnLostError(Exception):
    """A writer stalled, and another may have changed the comment. The step must look again."""


@dataclass(frozen=True)
class Memory:
    triaged_text: str = ""  # Digests of what had been said when the last run read the issue.
    cancelled_before: int = 0  # The id of the latest `/triage cancel` comment.


class Conversation:
    def __init__(self, engine: Engine, repository_id: int, number: int) -> None:
        self._engine = engine
        self._key = {"repository_id": repository_id, "number": number}

    def recall(self) -> Memory:
        columns = select(conversations.c.triaged_text, conversations.c.cancelled_before)
        with self._engine.connect() as connection:
            row = connection.execute(columns.filter_by(**self._key)).first()
        return Memory(*row) if row else Memory()

    def note_triaged(self, digest: str) -> None:
        self._put(None, triaged_text=digest)

    def note_cancel(self, comment_id: int) -> None:
        self._put(conversations.c.cancelled_before < comment_id, cancelled_before=comment_id)

    def take_turn(self, writer: str) -> bool:
        """False while another writer has it. A dead writer's turn runs out."""
        free = (conversations.c.turn_ends < Now()) | (conversations.c.writer == writer)
        return self._put(free, writer=writer, turn_ends=Now() + _TURN_SECONDS)

    def keep_turn(self, writer: str) -> bool:
        """False if anyone else has had a turn since this writer took it."""
        return self._update_own(writer, turn_ends=Now() + _TURN_SECONDS)

    def end_turn(self, writer: str) -> None:
        self._update_own(writer, turn_ends=0)

    def _update_own(self, writer: str, **values: Any) -> bool:
        own = conversations.update().filter_by(**self._key, writer=writer)
        with self._engine.begin() as connection:
            return connection.execute(own.values(values)).rowcount > 0

    def _put(self, where: ColumnElement[bool] | None, **values: Any) -> bool:
        with self._engine.begin() as connection:
            return upsert(connection, conversations, self._key, values, where)
