"""The database that holds the queue, and the names that both sides of it agree on."""

import sqlite3
from contextlib import closing
from urllib.parse import quote, unquote

from dbos import DBOS

from bot.errors import VerdictError
from bot.settings import Settings
from bot.workspace.files import make_data_dir

APPLICATION = "verdict"
# Jobs wait for a worker of their own version, and dbos's default changes with any edit.
# Raise this only when a workflow's steps change in order or number.
VERSION = "1"
# Each is the name of a queue and of the workflow that runs on it.
INTAKE = "intake"
TRIAGE = "triage"
GIVE_UP = "give_up"

_SQLITE = "sqlite:///"


def prepare_database(settings: Settings) -> str:
    """Create or migrate the database, and return its URL. Any process may be the first to start."""
    make_data_dir(settings.data_dir)
    if settings.database_url:
        url = settings.database_url.get_secret_value()
        remedy = "Check DATABASE_URL, and that the server is up."
    else:
        url = _SQLITE + quote(str(settings.data_dir / "queue.sqlite"))
        remedy = f"Check that {settings.data_dir} can be written."
    if not url.startswith((_SQLITE, "postgres://", "postgresql://")):
        raise VerdictError("DATABASE_URL must start with postgresql://. Correct it or unset it.")

    try:
        DBOS.migrate(url)
        if url.startswith(_SQLITE):
            # dbos leaves the default journal, in which a reading worker holds up the webhook.
            file = unquote(url.removeprefix(_SQLITE).partition("?")[0])
            with closing(sqlite3.connect(file, timeout=30)) as connection:
                connection.execute("PRAGMA journal_mode=WAL")
    except Exception as error:  # Each driver has its own kinds.
        cause = str(error).partition("\n")[0].rstrip(".")
        raise VerdictError(f"Cannot open the database: {cause}. {remedy}") from None
    return url
