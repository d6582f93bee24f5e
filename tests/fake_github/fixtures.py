"""Fixtures around the fake GitHub. A conftest.py imports them to offer them to its folder."""

from functools import cache

import pytest

from bot.settings import Settings
from tests.fake_github.schemas import Schemas
from tests.fake_github.server import FakeGitHub

load_schemas = cache(Schemas)


@pytest.fixture
def github():
    """Fails the test if a request or an answer departed from GitHub's own descriptions."""
    with FakeGitHub(load_schemas()) as fake:
        yield fake
    assert not fake.violations, "\n".join(fake.violations)


@pytest.fixture
def repository(github):
    return github.add_repository()


@pytest.fixture
def settings(github, monkeypatch, tmp_path):
    """Those of the fake's App."""
    for name, value in github.environment().items():
        monkeypatch.setenv(name, value)
    return Settings.load(data_dir=tmp_path / "data")
