import pytest

from bot.github.read.thread import find_thread
from tests.fake_github.fixtures import app, github, repository, settings, sleep, waits  # noqa: F401


@pytest.fixture
async def client(app, github, repository):  # noqa: F811
    async with app.client(github.installation_id, repository.id) as client:
        yield client


@pytest.fixture
def issue(repository):  # noqa: F811
    return repository.add_issue()


@pytest.fixture
def thread_of(client):
    return lambda issue: find_thread(client, issue.repository.full_name, issue.number)
