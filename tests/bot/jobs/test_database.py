import socket
import sqlite3
from contextlib import closing

import pytest

from bot.errors import VerdictError
from bot.jobs.database import prepare_database
from bot.settings import Settings


def test_sqlite_needs_no_set_up_and_logs_ahead(tmp_path):
    folder = tmp_path / "new" / "an odd name? 100%41"
    prepare_database(Settings.load(data_dir=folder))
    with closing(sqlite3.connect(folder / "queue.sqlite")) as connection:
        assert connection.execute("PRAGMA journal_mode").fetchone() == ("wal",)
        assert connection.execute("SELECT count(*) FROM workflow_status").fetchone() == (0,)


def test_database_url_is_used_in_its_place(tmp_path):
    url = f"sqlite:///{tmp_path / 'other.sqlite'}"
    assert prepare_database(Settings.load(data_dir=tmp_path, DATABASE_URL=url)) == url
    assert [file.name for file in tmp_path.glob("*.sqlite")] == ["other.sqlite"]


def test_a_damaged_database_is_named(tmp_path):
    (tmp_path / "queue.sqlite").write_text("This is not a database. " * 50)
    with pytest.raises(VerdictError, match=r"Cannot open the database.*not a database"):
        prepare_database(Settings.load(data_dir=tmp_path))


def test_an_unreachable_server_is_one_line_without_the_password(caplog):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"postgres://verdict:hunter2@127.0.0.1:{not_listening.getsockname()[1]}/verdict"
        with pytest.raises(VerdictError, match=r"^Cannot open.*Check DATABASE_URL") as caught:
            prepare_database(Settings.load(DATABASE_URL=url))
    assert "hunter2" not in str(caught.value) + caplog.text
