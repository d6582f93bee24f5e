import asyncio
import gzip
import hmac
import json
import tempfile
import tracemalloc
from urllib.parse import urlencode

import pytest
from sqlalchemy import event

from bot.server import bodies
from bot.store.inbox import Inbox
from handlers.requests import parse_request
from tests.fake_github.webhooks import signed_headers

SIGNATURE = "X-Hub-Signature-256"
WRONG = {SIGNATURE: "sha256=" + "0" * 64}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
MEGABYTE = 1024 * 1024


@pytest.fixture
async def web(start_web, sqlite):
    return await start_web(sqlite)


@pytest.fixture
def stored(sqlite):
    return lambda: [each.id for each in Inbox(sqlite).claim(1000, seconds=0)]


async def test_each_delivery_is_stored_once_before_it_is_answered(web, opened, sqlite, github):
    assert [await web.send(opened), await web.send(opened)] == [202, 202]
    (delivery,) = Inbox(sqlite).claim(10, seconds=60)
    assert str(parse_request(json.loads(delivery.request))) == "acme/widgets#1"
    assert delivery.repository_id == json.loads(opened)["repository"]["id"]
    assert github.calls == []


async def test_a_burst_shares_commits_across_two_web_processes(start_web, engine, opened):
    one, other = await start_web(engine), await start_web(engine)
    commits = []
    event.listen(Inbox(engine).engine, "commit", commits.append)

    async def send(web, name):
        status = await web.send(opened, delivery_id=name)
        return status, Inbox(engine).known([name]) == {name}

    answers = await asyncio.gather(*(send(web, f"d{n}") for n in range(40) for web in (one, other)))
    assert set(answers) == {(202, True)}
    assert Inbox(engine).waiting()[0] == 40
    assert 0 < len(commits) < 40


async def test_forms_and_large_payloads_are_read(web, opened, stored):
    payload = json.loads(opened)
    payload["issue"]["body"] = "é \0 + %41 & " * 50_000
    large = json.dumps(payload, ensure_ascii=False).encode()
    assert await web.send(large, delivery_id="json", chunked=True) == 202
    assert await web.send(urlencode({"payload": large}).encode(), FORM, delivery_id="form") == 202
    assert sorted(stored()) == ["form", "json"]


async def test_other_events_are_acknowledged_and_dropped(web, opened, stored):
    assert await web.send(b'{"zen": "Speak like a human."}', event="ping") == 200
    assert await web.send(opened, event="an_event_of_the_future") == 200
    assert stored() == []


async def test_only_the_right_sha256_signature_passes(web, opened, stored):
    sha1 = "sha1=" + hmac.new(b"the secret", opened, "sha1").hexdigest()
    wrong = [
        {SIGNATURE: None},
        {SIGNATURE: None, "X-Hub-Signature": sha1},
        {SIGNATURE: sha1},
        {SIGNATURE: "sha256=é"},
        {SIGNATURE: signed_headers("another secret", "issues", opened)[SIGNATURE]},
        {SIGNATURE: signed_headers("the secret", "issues", b"{}")[SIGNATURE]},
    ]
    assert [await web.send(opened, changes) for changes in wrong] == [401] * len(wrong)
    assert stored() == []


async def test_malformed_deliveries(web, opened, stored):
    def changed(part, key, value):
        payload = json.loads(opened)
        payload[part][key] = value
        return json.dumps(payload).encode()

    malformed = [
        *(b"", b"{", b"[]", b"null", b"\xff", b"\0", b'{"action": "opened"}'),
        b"[" * 100_000,
        b'{"a":' * 20_000 + b"1" + b"}" * 20_000,
        opened.replace(b"acme/widgets", b"acme/\xff"),
        opened.replace(b'"number": 1', b'"number": ' + b"9" * 100_000),
        opened.decode().encode("utf-16"),
        *(changed("repository", "id", each) for each in (2**63, -1, 1.5, None, [], float("nan"))),
        *(changed("repository", "full_name", each) for each in ("a/\0", "a/\ud800", 5, {})),
        changed("issue", "number", 2**31),
        changed("installation", "id", 10**30),
    ]
    assert [await web.send(body) for body in malformed] == [400] * len(malformed)
    headers = [
        {"X-GitHub-Event": None},
        {"X-GitHub-Delivery": None},
        {"X-GitHub-Delivery": ""},
        {"X-GitHub-Delivery": "x" * 101},
        {"Content-Type": "text/plain"},
        FORM,
    ]
    assert [await web.send(opened, changes) for changes in headers] == [400] * len(headers)
    for name in ("gzip", "deflate", "br", "zstd"):
        assert await web.send(gzip.compress(opened), {"Content-Encoding": name}) == 400
    assert stored() == []


async def test_broken_http_is_400_and_leaves_no_traceback(web, caplog):
    head = f"POST /webhook HTTP/1.1\r\nHost: x\r\n{SIGNATURE}: {WRONG[SIGNATURE]}\r\n"
    for text in ("\0\r\n\r\n", head + "Transfer-Encoding: chunked\r\n\r\nzz\r\n"):
        reader, writer = await asyncio.open_connection(web.host, web.port)
        writer.write(text.encode())
        assert (await reader.readline()).split()[1] == b"400"
        writer.close()
    assert [record for record in caplog.records if record.exc_info] == []


async def test_a_body_that_stalls_is_given_up_on(web, monkeypatch):
    monkeypatch.setattr(bodies, "_PATIENCE_SECONDS", 0.01)
    assert await web.send(b"{", {"Content-Length": "2"}) == 408


async def test_oversized_deliveries(web):
    body = b" " * (bodies.LARGEST + 1)
    assert [await web.send(body), await web.send(body, chunked=True)] == [413, 413]
    assert await web.send(b"[" + b"{}," * 200_000 + b"{}]") == 413


async def test_many_large_forgeries_at_once_take_little_memory(web):
    body = b" " * (8 * MEGABYTE)
    tracemalloc.start()
    try:
        answers = await asyncio.gather(*(web.send(body, WRONG, chunked=True) for _ in range(8)))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert set(answers) == {401}
    assert peak < len(body)


@pytest.mark.parametrize("cause", ["allowance", "disk"])
async def test_with_no_room_for_a_large_body_only_a_signed_one_is_503(
    web, opened, monkeypatch, stored, cause
):
    large = opened + b" " * MEGABYTE
    with monkeypatch.context() as patch:
        if cause == "allowance":
            patch.setattr(bodies, "_ON_DISK", MEGABYTE // 2)
        else:
            patch.setattr(tempfile, "TemporaryFile", lambda **_: open("/dev/full", "w+b"))  # noqa: PTH123, SIM115
        assert [await web.send(large, WRONG), await web.send(large), stored()] == [401, 503, []]
        assert await web.send(opened, delivery_id="small") == 202
    assert await web.send(large) == 202
