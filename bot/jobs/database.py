"""The database that holds the queue, and the names that both sides of it agree on."""

import sqlite3
from contextlib import closing

from dbos import DBOS

from bot.errors import VerdictError
from bot.settings import Settings

APPLICATION = "verdict"
# Jobs wait for a worker of their own version, and dbos's default changes with any edit.
# Raise this only when a workflow's steps change in order or number.
VERSION = "1"
# Each is the name of a queue and of the workflow that runs on it.
INTAKE = "intake"
TRIAGE = "triage"

_SQLITE = "sqlite:///"


def prepare_database(settings: Settings) -> str:
    """Create or migrate the database, and return its URL. Any process may be the first to start."""
    try:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise VerdictError(
            f"Cannot create the data folder {settings.data_dir}: {error.strerror}. "
            "Set VERDICT_DATA_DIR to a folder that can be written."
        ) from None

    if settings.database_url:
        url = settings.database_url.get_secret_value()
        remedy = "Check DATABASE_URL, and that the server is up."
    else:
        url = f"{_SQLITE}{settings.data_dir / 'queue.sqlite'}"
        remedy = f"Check that {settings.data_dir} can be written."
    if not url.startswith((_SQLITE, "postgres://", "postgresql://")):
        raise VerdictError("DATABASE_URL must start with postgresql://. Correct it or unset it.")

    try:
        DBOS.migrate(url)
        if url.startswith(_SQLITE):
            # dbos leaves the default journal, in which a reading worker holds up the webhook.
            with closing(sqlite3.connect(url.removeprefix(_SQLITE), timeout=30)) as connection:
                connection.execute("PRAGMA journal_mode=WAL")
    except Exception as error:  # Each driver has its own kinds.
        cause = str(error).partition("\n")[0].rstrip(".")
        raise VerdictError(f"Cannot open the database: {cause}. {remedy}") from None
    return url
