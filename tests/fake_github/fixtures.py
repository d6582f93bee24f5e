"""Fixtures around the fake GitHub. A conftest.py imports them to offer them to its folder."""

from functools import cache
from urllib.request import getproxies

import jwt.algorithms
import pytest

from bot.config.settings import Settings
from bot.github.api.app import App
from tests.fake_github.schemas import Schemas
from tests.fake_github.server import FakeGitHub

load_schemas = cache(Schemas)
_load_key = cache(jwt.algorithms.load_pem_private_key)  # Checking an RSA key takes 50 ms.


@pytest.fixture
def github(monkeypatch):
    """Fails the test if a request or an answer departed from GitHub's own descriptions."""
    # Git would send even a request for loopback through a developer's proxy.
    monkeypatch.setenv("no_proxy", f"127.0.0.1,{getproxies().get('no', '')}")
    with FakeGitHub(load_schemas()) as fake:
        yield fake
    assert not fake.violations, "\n".join(fake.violations)


@pytest.fixture
def repository(github):
    return github.add_repository()


@pytest.fixture
def settings(github, monkeypatch, tmp_path):
    """Those of the fake's App."""
    monkeypatch.setattr(jwt.algorithms, "load_pem_private_key", _load_key)
    for name, value in github.environment().items():
        monkeypatch.setenv(name, value)
    return Settings.load(data_dir=tmp_path / "data")


@pytest.fixture
def waits():
    """Each time the client slept, in seconds. No time passes."""
    return []


@pytest.fixture
def sleep(waits):
    async def sleep(seconds):
        waits.append(seconds)

    return sleep


@pytest.fixture
def app(settings, sleep):
    return App(settings, sleep=sleep)
