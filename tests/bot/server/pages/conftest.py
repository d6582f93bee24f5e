import pytest

from bot.config.settings import Settings
from bot.store.database import connect
from bot.store.reports import Reports


@pytest.fixture
def database(tmp_path, monkeypatch):
    monkeypatch.setenv("VERDICT_DATA_DIR", str(tmp_path / "data"))
    engine = connect(Settings.load())
    yield engine
    engine.dispose()


@pytest.fixture
def reports(database):
    return Reports(database)
