import pytest

from bot.store.database import connected
from tests.bot.github.conftest import client, issue, thread_of  # noqa: F401
from tests.fake_github.fixtures import app, github, repository, settings, sleep, waits  # noqa: F401


@pytest.fixture
def database(settings):  # noqa: F811
    with connected(settings) as engine:
        yield engine
