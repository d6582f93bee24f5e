import pytest

from bot.store.database import connect
from tests.fake_github.fixtures import app, github, repository, settings, sleep, waits  # noqa: F401
from tests.support.stepwise import Stepwise


@pytest.fixture
def bot(github, app, settings, monkeypatch):  # noqa: F811
    engine = connect(settings)
    stepwise = Stepwise(github, app, settings, engine)
    monkeypatch.setattr("bot.triage.pipeline.triage", stepwise.pipeline)
    yield stepwise
    engine.dispose()
