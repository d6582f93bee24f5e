import io
import json

import pytest
from pydantic import SecretStr

from bot.server import monitoring
from bot.server.routes import create_app
from bot.support import metrics
from tests.fake_github.fixtures import github, repository, settings, sleep, waits  # noqa: F401
from tests.fake_github.webhooks import signed_headers
from tests.support.databases import new_database

SECRET = "the secret"


@pytest.fixture
def opened(github, repository):  # noqa: F811
    return json.dumps(github.opened_payload(repository.add_issue())).encode()


@pytest.fixture
def sqlite(settings):  # noqa: F811
    engine = new_database(settings)
    yield engine
    engine.dispose()


@pytest.fixture
def start_web(aiohttp_client, settings, monkeypatch):  # noqa: F811
    """Serve an engine. The client's `send` signs a delivery and returns the answer's status."""
    monkeypatch.setattr(monitoring, "_FRESH_SECONDS", 0)
    settings.data_dir.mkdir(exist_ok=True)
    metrics.take()

    async def start(engine, **changes):
        changes.setdefault("metrics_token", SecretStr("for-scrapers"))
        client = await aiohttp_client(
            create_app(SECRET, settings.model_copy(update=changes), engine)
        )

        async def send(body, changes=None, *, event="issues", delivery_id="first", chunked=None):
            headers = signed_headers(SECRET, event, body, delivery_id) | (changes or {})
            headers = {name: value for name, value in headers.items() if value is not None}
            data = _pieces(body) if chunked else io.BytesIO(body)
            return (await client.post("/webhook", data=data, headers=headers)).status

        client.send, client.as_scraper = send, {"Authorization": "Bearer for-scrapers"}
        return client

    return start


async def _pieces(body):
    for start in range(0, len(body), 65536):
        yield body[start : start + 65536]
