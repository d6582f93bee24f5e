"""What the answers here may be taken to show, and which fixtures a test uses."""

from types import SimpleNamespace

import pytest

from bot.config.options import RepositoryConfig
from bot.investigators.builtin.http import goals, plan
from bot.investigators.builtin.http.python_clients import python_clients
from bot.investigators.builtin.http.request import QuotedRequest
from bot.investigators.builtin.http.scenario import read_scenario
from bot.investigators.builtin.http.trial import RequestTrial, SeenAnswer
from bot.issue.reading import read
from bot.issue.snapshot import IssueSnapshot
from bot.verify.candidate import Check
from bot.workspace.projects import find_projects
from bot.workspace.results import Failure, Frame
from tests.support.repos import Repo, tree_of

CRASH = "`GET /items?limit=0` returns 500."
WITH_ERROR = f"{CRASH} The log has `ZeroDivisionError: division by zero`."
SIGNED_IN = "`curl -u me:pw localhost/items` returns 403 instead of 200."
IN_VIEW = (Frame("shop/views.py", 3, "items"),)
PLAIN = QuotedRequest("GET", "/items")


def understood(body):
    reading = read(IssueSnapshot(title="A bug", body=body))
    scenario = read_scenario(reading, [])
    return scenario, goals.goal_of(scenario)


@pytest.mark.parametrize(
    ("body", "expectation"),
    [
        (f"{CRASH} It should be a 422.", plan.StatusBelow(500)),
        ("`GET /items?limit=-1` returns 200 instead of 400.", plan.StatusAmong((400, 422))),
        (
            '`GET /sum` gives `{"a": 1, "n": 3}`, expected `{"a": 1, "n": 4}`',
            plan.BodyHas(("n",), 4),
        ),
        ("`GET /items` is slow.", None),
        ("`POST /items` with no name returns 201 instead of 400.", None),
        ('`GET /sum` gives `{"n": 0}`, expected `{"n": 4}`', None),
        ("`GET /items` returns 200.", None),
    ],
)
def test_what_is_asserted(body, expectation):
    goal = understood(body)[1]

    assert (goal and goal.expectation) == expectation


@pytest.mark.parametrize(
    ("body", "answer", "is_turned_away"),
    [
        (CRASH, (401,), True),
        (CRASH, (403,), True),
        (CRASH, (405,), True),
        (CRASH, (302, "/accounts/login/?next=/items"), True),
        (CRASH, (400, "", "The CSRF token is missing."), True),
        (SIGNED_IN, (403,), True),
        ("`GET /items` returns 403 instead of 200.", (403,), True),
        ("`GET /items` returns 200 instead of 403.", (403,), False),
        (CRASH, (500,), False),
    ],
)
def test_a_request_that_is_not_let_in(body, answer, is_turned_away):
    scenario = understood(body)[0]

    assert bool(goals.turned_away(scenario, SeenAnswer(PLAIN, *answer))) == is_turned_away


@pytest.mark.parametrize(
    ("body", "status", "doubt"),
    [
        *((CRASH, status, "does not mention") for status in (302, 400, 404, 422)),
        (CRASH, 200, "reporter's data"),
        ("`GET /items?limit=-1` returns 200 instead of 400.", 400, None),
        ("`curl localhost/a -d owner=7` returns 201 instead of 400.", 400, "reporter's data"),
    ],
)
def test_few_passes_speak_against_the_report(body, status, doubt):
    scenario, goal = understood(body)

    found = goals.doubt_about_a_pass(scenario, goal, SeenAnswer(PLAIN, status))

    assert doubt in found if doubt else not found


@pytest.mark.parametrize(
    ("body", "answer"),
    [
        ("`GET /items/7` returns 404 instead of 200.", (404,)),
        ('`GET /a` returns 400 `{"error": "Too long"}` instead of 200.', (400, "", "No owner")),
    ],
)
def test_the_reported_status_for_another_reason_shows_nothing(body, answer):
    assert goals.coincidence(understood(body)[0], SeenAnswer(PLAIN, *answer))


@pytest.mark.parametrize(
    ("body", "error", "near_status", "counts"),
    [
        (WITH_ERROR, ("ZeroDivisionError", "division by zero", IN_VIEW), 500, True),
        (WITH_ERROR, ("KeyError", "'owner'", IN_VIEW), 200, False),
        (WITH_ERROR, ("ZeroDivisionError", "division by zero", ()), 200, False),
        (CRASH, ("ZeroDivisionError", "division by zero", IN_VIEW), 200, True),
        (CRASH, ("ZeroDivisionError", "division by zero", IN_VIEW), 500, False),
        (CRASH, ("DoesNotExist", "Site matching query does not exist.", IN_VIEW), 200, False),
    ],
)
def test_which_crash_is_the_reported_one(body, error, near_status, counts):
    scenario, goal = understood(body)
    trial = RequestTrial(SeenAnswer(scenario.request, 500), (SeenAnswer(PLAIN, near_status),))

    found = goals.as_reported(goal, Failure(*error, in_request=True), scenario, trial)

    assert isinstance(found, Check) == counts


def test_a_control_is_served_or_shows_that_the_route_exists():
    def control(*near):
        return RequestTrial(SeenAnswer(PLAIN, 500), near).control

    options = QuotedRequest("OPTIONS", "/items")

    assert control(SeenAnswer(PLAIN, 200)).expectation == plan.StatusAmong((200,))
    assert control(SeenAnswer(PLAIN, 401), SeenAnswer(options, 405)).steps == (options,)
    assert control(SeenAnswer(PLAIN, 404), SeenAnswer(options, 404)) is None


def test_fixtures_that_fit_are_used_and_the_least_privileged_first(tmp_path):
    conftest = "".join(
        f"@pytest.fixture\ndef {header}:\n    return {value}\n"
        for header, value in {
            "db()": "connect()",
            "mail_client()": "Mail()",
            "client()": "TestClient(app)",
            "admin_token_headers()": "{}",
            "normal_user_token_headers()": "{}",
            "authorized_client(client)": "client",
        }.items()
    )
    files = {
        "requirements.txt": "fastapi",
        "main.py": "from fastapi import FastAPI\napp = FastAPI()\n",
        "tests/conftest.py": conftest,
    }
    tree = tree_of(Repo(tmp_path / "repo"), files)
    root = find_projects(tree, RepositoryConfig())[0]
    bench = SimpleNamespace(tree=tree, root=root, place_test=lambda stem, near: "tests/test_a.py")

    assert [(each.fixtures, each.is_signed_in) for each in python_clients(bench)] == [
        (("client", "db"), False),
        (("authorized_client", "db"), True),
        (("client", "db", "normal_user_token_headers"), True),
        (("client", "db", "admin_token_headers"), True),
    ]


@pytest.mark.parametrize(
    ("request_text", "wanted", "cause"),
    [
        ("curl localhost/items?a=1 -H 'X-Api-Version: 9'", 400, "`X-Api-Version` header"),
        ("curl localhost/items -H 'Origin: http://other.test'", 403, "`Origin` header"),
        ("curl localhost/items -H 'Authorization: Bearer old'", 401, "credentials"),
        ("curl localhost/items -d name=tea", 409, "earlier requests"),
        ("GET /items?page=1", 429, "earlier requests"),
        ("GET /api/items", 400, "nothing in it"),
        ("GET /admin", 401, None),
        ("GET /items/-1", 400, None),
        ("curl localhost/a -d n=-1 -u me:pw -H 'Origin: a' -H 'User-Agent: b'", 400, None),
    ],
)
def test_a_test_that_wants_a_refusal_must_hold_its_cause(request_text, wanted, cause):
    found = goals.missing_cause(*understood(f"`{request_text}` returns 200 instead of {wanted}."))

    assert cause in found if cause else found is None
