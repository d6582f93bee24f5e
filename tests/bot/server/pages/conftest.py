import pytest
from aiohttp import web

from bot.config.settings import Settings
from bot.server.pages.routes import add_pages
from bot.store.reports import Reports
from tests.support.databases import new_database


@pytest.fixture
def database(tmp_path, monkeypatch):
    monkeypatch.setenv("VERDICT_DATA_DIR", str(tmp_path / "data"))
    engine = new_database(Settings.load())
    yield engine
    engine.dispose()


@pytest.fixture
def reports(database):
    return Reports(database)


@pytest.fixture
def durations(github):
    return github.add_repository("example/durations", id=7)


@pytest.fixture
def serve(aiohttp_client, database, settings, durations):
    async def serve(**changes):
        app = web.Application()
        add_pages(app, settings.model_copy(update=changes), database)
        return await aiohttp_client(app)

    return serve
