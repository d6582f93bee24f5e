import pytest

from tests.bot.github.conftest import client, issue, thread_of  # noqa: F401
from tests.fake_github.fixtures import app, github, repository, settings, sleep, waits  # noqa: F401
from tests.support.databases import new_database


@pytest.fixture
def database(settings):  # noqa: F811
    engine = new_database(settings)
    yield engine
    engine.dispose()
