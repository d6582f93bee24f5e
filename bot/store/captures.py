"""The screenshots and the trace of each stored report, and the screenshots of tested pull requests.

Comments embed the pictures for good, so those are kept as long as their report. A trace is large,
and expires as logs do.
"""

import posixpath
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from bot.store.database import exclusive
from bot.store.jobs import hold
from bot.store.schema import Now, metadata
from bot.support.folders import digest

_DIGEST_LENGTH = 16

captures = sa.Table(
    "captures",
    metadata,
    sa.Column("repository_id", sa.BigInteger, primary_key=True),
    sa.Column("number", sa.BigInteger, primary_key=True),
    sa.Column("shadow", sa.Boolean, primary_key=True),
    sa.Column("pull", sa.BigInteger, primary_key=True),  # 0 for the report's own.
    sa.Column("path", sa.Text, primary_key=True),
    sa.Column("source", sa.Text, nullable=False),  # The report's date, or the key of a pull's job.
    # The path with the content's digest in it, so that no cache can answer with another picture.
    sa.Column("address", sa.Text, nullable=False),
    sa.Column("expires_from", sa.Double, index=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
    info={"expires": "expires_from"},
)


def replace_captures(
    connection: sa.Connection, key: Mapping[str, Any], source: str, files: Mapping[str, bytes]
) -> None:
    connection.execute(captures.delete().filter_by(**key))
    for path, content in files.items():
        folder, name = posixpath.split(path)
        row = {
            "path": path,
            "source": source,
            "address": f"{folder}/{digest(content)[:_DIGEST_LENGTH]}/{name}",
            "expires_from": None if path.endswith(".png") else Now(),
            "content": content,
        }
        connection.execute(captures.insert().values({**key, **row}))


def drop_other_captures(connection: sa.Connection, key: Mapping[str, Any], source: str) -> None:
    connection.execute(captures.delete().filter_by(**key).where(captures.c.source != source))


def publish_captures(connection: sa.Connection, key: Mapping[str, Any], source: str) -> None:
    """Move those of `source` out of the shadow, and drop all others. Safe to repeat."""
    draft = {**key, "shadow": True}
    drop_other_captures(connection, draft, source)
    if connection.scalar(sa.select(captures.c.path).filter_by(**draft).limit(1)):
        connection.execute(captures.delete().filter_by(**key))
        connection.execute(captures.update().filter_by(**draft).values(shadow=False))
    drop_other_captures(connection, key, source)


class IssueCaptures:
    def __init__(
        self, engine: sa.Engine, repository_id: int, number: int, *, shadow: bool = False
    ) -> None:
        self._engine, self._lock = engine, f"reports of {repository_id}"
        self._key = {"repository_id": repository_id, "number": number, "shadow": shadow}

    def addresses(self, pull: int = 0) -> dict[str, str]:
        """By its path in the report, where each file that is still kept lies beside the page."""
        query = sa.select(captures.c.path, captures.c.address).filter_by(**self._key, pull=pull)
        with self._engine.connect() as connection:
            return dict(connection.execute(query).all())

    def addresses_in_answers(self) -> list[str]:
        """Those that the comments on pull requests show."""
        query = sa.select(captures.c.address).filter_by(**self._key).where(captures.c.pull != 0)
        with self._engine.connect() as connection:
            return [] if self._key["shadow"] else list(connection.scalars(query))

    def read(self, address: str) -> bytes | None:
        query = sa.select(captures.c.content).filter_by(**self._key, address=address).limit(1)
        with self._engine.connect() as connection:
            content: bytes | None = connection.scalar(query)
        return content

    def draft_for_pull(
        self, pull: int, job: str, files: Mapping[str, bytes], run: str | None
    ) -> None:
        """Raises `RunReplacedError` if `run` has been replaced."""
        with exclusive(self._engine, self._lock) as connection:
            if run:
                hold(connection, run)
            replace_captures(connection, self._key | {"shadow": True, "pull": pull}, job, files)

    def publish_for_pull(self, pull: int, job: str) -> None:
        with exclusive(self._engine, self._lock) as connection:
            publish_captures(connection, self._key | {"pull": pull}, job)
