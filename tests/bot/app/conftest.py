import pytest

from tests.fake_github.fixtures import app, github, repository, settings, sleep, waits  # noqa: F401
from tests.support.databases import new_database
from tests.support.stepwise import Stepwise


@pytest.fixture
def bot(github, app, settings, monkeypatch):  # noqa: F811
    engine = new_database(settings)
    stepwise = Stepwise(github, app, settings, engine)
    monkeypatch.setattr("bot.triage.pipeline.triage", stepwise.pipeline)
    yield stepwise
    engine.dispose()
