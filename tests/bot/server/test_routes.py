import hmac
import io
import json
import sqlite3
from contextlib import closing
from urllib.parse import urlencode

import pytest

from bot.jobs.database import prepare_database
from bot.jobs.inbox import Inbox
from bot.server.routes import create_app
from tests.fake_github.server import signed_headers

SECRET = "the secret"


@pytest.fixture
def database(settings):
    prepare_database(settings)
    with closing(sqlite3.connect(settings.data_dir / "queue.sqlite")) as connection:
        yield connection


@pytest.fixture
def stored(database):
    return lambda: [row[0] for row in database.execute("SELECT workflow_uuid FROM workflow_status")]


@pytest.fixture
async def server(aiohttp_client, settings, database):
    with closing(Inbox(prepare_database(settings))) as inbox:
        yield await aiohttp_client(create_app(SECRET, inbox))


@pytest.fixture
def opened(github, repository):
    return json.dumps(github.opened_payload(repository.add_issue())).encode()


@pytest.fixture
def send(server):
    async def send(body, changes=None, *, event="issues", delivery_id="first"):
        headers = signed_headers(SECRET, event, body, delivery_id) | (changes or {})
        headers = {name: value for name, value in headers.items() if value is not None}
        return (await server.post("/webhook", data=io.BytesIO(body), headers=headers)).status

    return send


async def test_health(server):
    assert (await server.get("/healthz")).status == 200


async def test_each_delivery_is_stored_once_before_it_is_answered(send, opened, stored, github):
    assert (await send(opened), stored()) == (202, ["first"])
    assert (await send(opened), stored()) == (202, ["first"])
    assert (await send(opened, delivery_id="second"), len(stored())) == (202, 2)
    assert github.calls == []


async def test_a_form_and_a_large_payload_are_read(send, opened, stored):
    form = urlencode({"payload": opened + b" " * 2_000_000}).encode()
    assert await send(form, {"Content-Type": "application/x-www-form-urlencoded"}) == 202
    assert stored() == ["first"]


async def test_other_events_are_acknowledged_and_dropped(send, opened, stored):
    assert await send(b'{"zen": "Speak like a human."}', event="ping") == 200
    assert await send(opened, event="an_event_of_the_future") == 200
    assert stored() == []


async def test_only_the_right_sha256_signature_passes(send, opened, stored):
    sha1 = "sha1=" + hmac.new(SECRET.encode(), opened, "sha1").hexdigest()
    name = "X-Hub-Signature-256"
    wrong = [
        {name: None},
        {name: None, "X-Hub-Signature": sha1},
        {name: sha1},
        {name: "sha256=é"},
        {name: signed_headers("another secret", "issues", opened)[name]},
        {name: signed_headers(SECRET, "issues", b"{}")[name]},
    ]
    assert [await send(opened, changes) for changes in wrong] == [401] * len(wrong)
    assert stored() == []


async def test_malformed_deliveries(send, opened, stored):
    bodies = [b"", b"{", b"[]", b"\xff", b"[" * 100_000, b'{"action": "opened"}']
    assert [await send(body) for body in bodies] == [400] * len(bodies)
    headers = [
        {"X-GitHub-Event": None},
        {"X-GitHub-Delivery": None},
        {"X-GitHub-Delivery": ""},
        {"Content-Type": "text/plain"},
        {"Content-Type": "application/json; charset=unheard-of"},
        {"Content-Encoding": "gzip"},
    ]
    assert [await send(opened, changes) for changes in headers] == [400] * len(headers)
    assert stored() == []


async def test_an_oversized_delivery(send):
    assert await send(b" " * (26 * 1024 * 1024)) == 413


async def test_what_could_not_be_stored_is_not_acknowledged(send, opened, database, stored):
    database.execute("ALTER TABLE workflow_status RENAME TO elsewhere")
    assert await send(opened) == 503
    database.execute("ALTER TABLE elsewhere RENAME TO workflow_status")
    assert (await send(opened), stored()) == (202, ["first"])
