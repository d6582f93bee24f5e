"""Reading requests, and what a report says of their answers. Nothing here runs."""

import pytest

from bot.investigators.builtin.http.answers import read_answer
from bot.investigators.builtin.http.request import FORM, JSON
from bot.investigators.builtin.http.scenario import read_scenario
from bot.issue.reading import read
from bot.issue.snapshot import IssueSnapshot


def scenario(body, title="A bug"):
    return read_scenario(read(IssueSnapshot(title=title, body=body)), ["shop"])


def fenced(text):
    return f"```\n{text}\n```\n"


@pytest.mark.parametrize(
    "quoted",
    [
        """$ curl -sSX POST localhost:8000/items?dry=1 -H 'Content-Type: application/json' \\
  -d '{"name": "tea"}' | jq .""",
        """curl -X 'POST' \\
  'http://127.0.0.1/items?dry=1' \\
  -H 'accept: */*' \\
  -H 'Content-Type: application/json' \\
  -d '{"name": "tea"}'""",
        """curl 'https://shop.acme.io/items?dry=1' -H 'content-type: application/json' \\
  -H 'sec-fetch-mode: cors' --data-raw $'{"name": "t\\u0065a"}' --compressed""",
        r"""curl ^"http://localhost/items?dry=1^" ^
  -H ^"Content-Type: application/json^" ^
  --data-raw ^"^{^\^"name^\^": ^\^"tea^\^"^}^" """,
        r"""C:\> curl.exe "http://localhost/items?dry=1" ^
  --json "{\"name\": \"tea\"}" """,
        """curl --json '{"name": "tea"}' --url-query dry=1 $BASE/items""",
        "http :8000/items dry==1 name=tea",
        """await fetch(`${base}/items?dry=1`, {method: "POST",
  headers: {"Content-Type": "application/json"}, body: JSON.stringify({name: 'tea'})})""",
        """url = "http://localhost:5000"
data = {
    "name": "tea",
}
r = requests.post(f"{url}/items", params={"dry": 1}, json=data)""",
        "httpx.request('POST', 'http://localhost/items?dry=1', json={'name': 'tea'})",
        """POST /items?dry=1 HTTP/1.1
Host: localhost
Content-Type: application/json

{"name": "tea"}""",
        """POST /items?dry=1 with the body {"name": "tea"}""",
    ],
)
def test_each_form_gives_the_same_request(quoted):
    found = scenario(fenced(quoted))

    assert (found.request.line, found.request.body) == ("POST /items?dry=1", '{"name": "tea"}')
    assert found.request.headers == (("Content-Type", JSON),)
    assert not (found.set_up or found.request.omission or found.has_unknown_host)


@pytest.mark.parametrize(
    ("command", "line", "body", "content_type"),
    [
        ("curl -G localhost/a -d x=1 --data-urlencode 'q=b c'", "GET /a?x=1&q=b%20c", None, ""),
        ("curl localhost/a -d x=1 -d y=2", "POST /a", "x=1&y=2", FORM),
        ("curl -I http://localhost", "HEAD /", None, ""),
        ("curl http://localhost/a?x=1&y=2; rm -r b", "GET /a?x=1&y=2", None, ""),
        ("curl 'http://localhost//b.test/\\a`${c}'", "GET /b.test/%5Ca%60$%7Bc%7D", None, ""),
        ("http -f PUT localhost/a x=1", "PUT /a", "x=1", FORM),
        ("http localhost/a n:=0", "POST /a", '{"n": 0}', JSON),
    ],
)
def test_options(command, line, body, content_type):
    request = scenario(fenced(command)).request

    assert (request.line, request.body, request.content_type) == (line, body, content_type)


def test_form_fields_become_a_multipart_body():
    request = scenario(fenced("curl localhost/a -F name=tea")).request

    assert request.content_type.startswith("multipart/form-data; boundary=")
    assert 'name="name"\r\n\r\ntea\r\n' in request.body


def test_no_credential_is_kept():
    found = scenario(
        fenced(
            "curl 'http://me:hunter2@localhost/a?api_key=hunter2&page_token=7' -u me:hunter2 "
            "-b s=hunter2 -H 'Authorization: hunter2' -H 'Cookie: hunter2' -H 'X-Own: hunter2' "
            """--json '{"password": "Hunter2!"}'"""
        )
    )

    assert "unter" not in repr(found)
    assert found.request.line == "POST /a?page_token=7"
    assert found.request.body == '{"password": "Xxxxxx1!"}'
    assert found.is_signed_in


@pytest.mark.parametrize(
    "quoted",
    [
        "curl localhost/a -d @body.json",
        "curl localhost/a -F file=@photo.png",
        "curl localhost/a -T notes.txt",
        'curl localhost/a -d "$(cat body.json)"',
        "http localhost/a notes=@notes.txt",
        "requests.post('http://localhost/a', json=load())",
        "fetch('/a', {method: 'POST', body: new FormData(form)})",
        "GET /items/{item_id}",
    ],
)
def test_a_request_that_is_not_given_in_full_is_marked(quoted):
    assert scenario(fenced(quoted)).request.omission


@pytest.mark.parametrize(
    "body",
    [
        "I use curl and http clients to GET things.",
        fenced("curl file:///notes.txt"),
        fenced("app = FastAPI()\nclient.get('/items')"),
        "A workaround:\n\n" + fenced("curl localhost/items"),
    ],
)
def test_what_is_no_request_to_the_application(body):
    assert scenario(body) is None


def test_another_service_is_told_from_the_application():
    theirs = "curl https://api.payments.net/charges -d amount=1"

    assert scenario(fenced(theirs)).has_unknown_host
    mixed = scenario(fenced(f"{theirs}\ncurl localhost/orders"))
    assert [step.line for step in mixed.steps] == ["GET /orders"]


def test_requests_in_order_are_one_scenario_that_follows_the_new_id():
    found = scenario(
        fenced(
            "$ curl localhost/login -d user=me\n"
            '$ curl localhost/items -d name=tea\n{"id": 41}\n'
            "$ curl localhost/items/41\nInternal Server Error\n"
            "$ curl localhost/health"
        )
        + fenced('127.0.0.1 "GET /items/41 HTTP/1.1" 500'),
        title="GET /items/:id fails",
    )

    assert [step.line for step in found.steps] == ["POST /items", "GET /items/{id}"]
    assert (found.reported.status, found.is_signed_in) == (500, True)


@pytest.mark.parametrize(
    "body",
    [
        "`GET /items?limit=0` returns 500, but `GET /items?limit=1` works.",
        "GET /items?limit=1 works fine. GET /items?limit=0 returns 500.",
        "I get a 500 from this:\n\n```\ncurl localhost/items?limit=0\n```\n\n"
        "This works:\n\n```\ncurl localhost/items?limit=1\n```",
    ],
)
def test_the_working_request_is_not_taken_for_the_failing_one(body):
    found = scenario(body)

    assert (found.request.query, found.reported.status) == ("limit=0", 500)
    assert [each.query for each in found.working] == ["limit=1"]


@pytest.mark.parametrize(
    ("text", "status", "wanted"),
    [
        ("returns 500 instead of 422", 500, 422),
        ("should return 404 but returns 200", 200, 404),
        ("### Expected behavior\n\n`400 Bad Request`\n\n### Actual\n\nHTTP/1.1 201", 201, 400),
        ("I expected a 200. It is an Internal Server Error.", 500, 200),
        ("It should not return 403.", 403, None),
        ("with limit=500 it returns 200 items, see line 404", None, None),
    ],
)
def test_statuses(text, status, wanted):
    answer = read_answer(text)

    assert (answer.status, answer.wanted_status) == (status, wanted)


def test_bodies():
    answer = read_answer('gives `{"total": 3}`, but I expected:\n```json\n{"total": 4}\n```')

    assert (answer.body, answer.wanted_body) == ({"total": 3}, {"total": 4})


def test_other_traffic_in_a_log_is_not_part_of_the_scenario():
    lines = (("POST /a", 201), ("GET /b", 500), ("GET /favicon.ico", 404))
    log = "\n".join(f'INFO: "{line} HTTP/1.1" {status}' for line, status in lines)

    found = scenario(fenced("curl localhost/b") + fenced(log))

    assert ([step.line for step in found.steps], found.reported.status) == (["GET /b"], 500)


def test_curly_quotes_are_mended_around_a_body_and_kept_inside_one():
    assert scenario(fenced("curl localhost/a -d ‘x=1’")).request.body == "x=1"
    assert scenario(fenced("curl localhost/a -d 'x=“1”'")).request.body == "x=“1”"


@pytest.mark.parametrize(
    "echo",
    [
        "Error: Internal Server Error",
        "Internal Server Error: /items",
        "requests.exceptions.HTTPError: 500 Server Error: for url: http://localhost/items",
        "AxiosError: Request failed with status code 500",
    ],
)
def test_a_clients_word_for_a_500_is_not_the_servers_error(echo):
    found = scenario(fenced("curl localhost/items") + fenced(f"{echo}\nKeyError: 'a'"))

    assert [error.kind for error in found.errors] == ["KeyError"]


@pytest.mark.parametrize(
    "quoted",
    [
        "curl 'localhost/a?key=4hunter5678901234567&invite_token=hunter&pwd=hunter'",
        "curl localhost/verify/eyJhbGciOiJ9.eyJhunter.hunter -d 'user%5Btoken%5D=hunter'",
        "POST /a HTTP/1.1\nHost: localhost\n\nuser=me&password=hunter",
        "requests.post('http://localhost/a', data='<a><password>hunter</password></a>')",
        """curl localhost/a --json "{'password': 'hunter', pass: hunter}" """,
        """curl localhost/a --json '{"db": "pg://me:hunter@db/x", "api_keys": ["hunter"]}'""",
        """curl localhost/a --json '{"aws_access_key": "hunter", "hook": "/a?token=hunter"}'""",
        "curl localhost/a -F 'user[password]=hunter'",
    ],
)
def test_a_secret_is_masked_in_any_syntax(quoted):
    assert "hunter" not in repr(scenario(fenced(quoted)).request)


def test_what_only_sounds_secret_is_kept():
    body = '{"key": "name", "max_tokens": 4096, "pass": true, "secretary": "Ann", "auth": null}'

    assert scenario(fenced(f"curl localhost/a --json '{body}'")).request.body == body


def test_secrets_that_differ_still_differ():
    found = scenario(fenced("curl localhost/a -d 'password=ab1&password2=ab2&old_password=ab1'"))

    assert found.request.body == "password=xx1&password2=yy2&old_password=xx1"


@pytest.mark.parametrize(
    ("words", "status", "wanted"),
    [
        ("should return 422 instead of 200", 200, 422),
        ("should be 400, not 200", 200, 400),
        (" to return 404 instead of 200", 404, 200),
        ("used to return 200, and now it returns 400", 400, None),
        ("is slow with more than 500 products", None, None),
    ],
)
def test_a_status_is_read_in_its_sentence(words, status, wanted):
    found = read_answer(words)

    assert (found.status, found.wanted_status) == (status, wanted)
