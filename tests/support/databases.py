"""A new SQLite database, without running the migrations for every test."""

import tempfile
from functools import cache
from pathlib import Path

from bot.config.settings import Settings
from bot.store.database import connect


@cache
def _migrated():
    with tempfile.TemporaryDirectory() as folder:
        connect(Settings(data_dir=folder, DATABASE_URL=None)).dispose()
        return Path(folder, "verdict.sqlite").read_bytes()


def new_database(settings):
    settings.data_dir.mkdir(exist_ok=True)
    (settings.data_dir / "verdict.sqlite").write_bytes(_migrated())
    return connect(settings)
