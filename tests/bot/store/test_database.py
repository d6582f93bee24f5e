import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect

from bot.config.settings import Settings
from bot.store import migrations
from bot.store.database import connect, database_url, open_engine
from bot.store.schema import whole_schema
from bot.support.errors import VerdictError


def test_many_can_start_at_once_and_the_migrations_give_the_declared_tables(database_settings):
    together = threading.Barrier(4)

    def start(_):
        together.wait()
        return connect(database_settings)

    with ThreadPoolExecutor(4) as pool:
        engines = list(pool.map(start, range(4)))
    with engines[0].connect() as connection:
        options = {"version_table": migrations.VERSION_TABLE}
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, whole_schema()) == [], "Run scripts/new-migration."
        for table in whole_schema().tables.values():  # Alembic does not compare these.
            stored = inspect(connection).get_pk_constraint(table.name)["constrained_columns"]
            assert stored == table.primary_key.columns.keys()
    for engine in engines:
        engine.dispose()


def test_a_migration_that_fails_leaves_nothing_behind(database_settings):
    database_settings.data_dir.mkdir()
    engine = open_engine(database_url(database_settings))
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE workers (of_another_program INTEGER)")
    with pytest.raises(VerdictError, match=r"workers.* already exists"):
        connect(database_settings)
    assert inspect(engine).get_table_names() == ["workers"]
    engine.dispose()


def test_a_newer_schema_is_refused(engine, database_settings):
    with engine.begin() as connection:
        connection.exec_driver_sql(f"UPDATE {migrations.VERSION_TABLE} SET version_num = '9999'")
    with pytest.raises(VerdictError, match=r"schema 9999, from a newer Verdict.*Upgrade"):
        connect(database_settings)


def test_sqlite_needs_no_set_up_and_logs_ahead(tmp_path):
    folder = tmp_path / "new" / "an odd name? 100%41"
    engine = connect(Settings(data_dir=folder))
    with engine.connect() as connection:
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
    engine.dispose()
    assert [file.name for file in folder.iterdir()] == ["verdict.sqlite"]


def test_a_damaged_database_is_named(tmp_path):
    (tmp_path / "verdict.sqlite").write_text("This is not a database. " * 50)
    with pytest.raises(VerdictError, match=r"Cannot open.*not a database.*verdict.sqlite"):
        connect(Settings(data_dir=tmp_path))


def test_an_unreachable_server_is_one_line_without_the_password():
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"postgres://verdict:hunter2@127.0.0.1:{not_listening.getsockname()[1]}/verdict"
        with pytest.raises(VerdictError, match=r"^Cannot open.*Check DATABASE_URL") as caught:
            connect(Settings(DATABASE_URL=url))
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("url", ["mysql://verdict:hunter2@db/x", "postgres://a:hunter2@db:port/x"])
def test_a_wrong_url_is_named_and_not_shown(url):
    with pytest.raises(VerdictError, match=r"^DATABASE_URL") as caught:
        connect(Settings(DATABASE_URL=url))
    assert "hunter2" not in str(caught.value)
