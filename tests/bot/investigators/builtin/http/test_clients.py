"""One real run for each client that needs no started application, and one whole triage."""

import pytest

from bot.config.options import RepositoryConfig
from bot.config.settings import Settings
from bot.investigators.builtin import BuiltinInvestigator
from bot.investigators.builtin.http import plan
from bot.investigators.builtin.http.javascript_tests import StartedAppClient, supertest_clients
from bot.investigators.builtin.http.plan import RequestTest
from bot.investigators.builtin.http.python_clients import direct_client, python_clients
from bot.investigators.builtin.http.request import JSON, make_request
from bot.investigators.builtin.javascript.syntax import parse
from bot.investigators.protocol import Brief
from bot.issue import file as issue_file
from bot.issue.reading import read
from bot.issue.snapshot import IssueSnapshot
from bot.triage.pipeline import triage
from bot.verify.failures import run_tests
from bot.verify.signature import production_frames
from bot.workspace.application.objects import AppObject
from bot.workspace.application.suite import is_browser_test
from bot.workspace.languages.protocol import TestRequest
from bot.workspace.origin import Origin
from examples import stage, web_project
from report_formats.model import Verdict

pytestmark = pytest.mark.slow

# Each application gives a posted `count` back as `id`, and crashes on GET /items/0.
PYTHON = {
    "requirements.txt": "django\nstarlette\nhttpx\naiohttp\n",
    "manage.py": """
        import os
        from django.core.management import execute_from_command_line
        os.environ["DJANGO_SETTINGS_MODULE"] = "with_django"
        execute_from_command_line()
    """,
    "with_django.py": """
        import json
        from django.http import JsonResponse
        from django.urls import path
        SECRET_KEY, ROOT_URLCONF = "key", __name__
        INSTALLED_APPS = [f"django.contrib.{n}" for n in ("auth", "contenttypes", "sessions")]
        MIDDLEWARE = [
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
        ]
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
        def show(request, id):
            return JsonResponse({"share": 6 // id} if request.user.is_authenticated else {})
        def add(request):
            return JsonResponse({"id": json.loads(request.body)["count"]})
        urlpatterns = [path("items", add), path("items/<int:id>", show)]
    """,
    "with_starlette.py": """
        from starlette.applications import Starlette
        from starlette.responses import JSONResponse
        from starlette.routing import Route
        async def show(request):
            return JSONResponse({"share": 6 // request.path_params["id"]})
        async def add(request):
            return JSONResponse({"id": (await request.json())["count"]})
        routes = [Route("/items", add, methods=["POST"]), Route("/items/{id:int}", show)]
        app = Starlette(routes=routes)
    """,
    "with_aiohttp.py": """
        from aiohttp import web
        async def show(request):
            return web.json_response({"share": 6 // int(request.match_info["id"])})
        async def add(request):
            return web.json_response({"id": (await request.json())["count"]})
        async def create_app():
            app = web.Application()
            app.add_routes([web.post("/items", add), web.get("/items/{id}", show)])
            return app
    """,
}
NODE = {
    "package.json": """{"name": "shop", "scripts": {"start": "node app.js", "test": "node --test"},
        "dependencies": {"express": "^4"}, "devDependencies": {"supertest": "^7"}}""",
    "app.js": """
        const express = require("express");
        const app = (module.exports = express().use(express.json()));
        app.post("/items", (request, response) => response.json({ id: request.body.count }));
        app.get("/items/:id", function show(request, response) {
          response.json({ share: Number(6n / BigInt(request.params.id)) });
        });
        if (require.main === module) app.listen(3000);
    """,
    "test/app.test.js": """
        const { test } = require("node:test");
        const request = require("supertest");
        const app = require("../app");
        test("an item", () => request(app).get("/items/1").expect(200));
    """,
}


@pytest.fixture(scope="module")
def python_bench(make_bench):
    return make_bench(PYTHON)


@pytest.fixture(scope="module")
def node_bench(make_bench):
    return make_bench(NODE)


def steps(count):
    add = make_request("POST", "/items", body=f'{{"count": {count}}}', content_type=JSON)
    return add, make_request("GET", "/items/:id", [("Accept", JSON)])


def check_client(bench, client, path, kind):
    tests = [
        RequestTest("crash", steps(0), plan.StatusBelow(500)),
        RequestTest("right value", steps(2), plan.BodyHas(("share",), 3)),
        RequestTest("wrong value", steps(2), plan.BodyHas(("share",), 4)),
        RequestTest("told", steps(2), plan.TellAnswer()),
    ]
    written = client.write("items", tests)

    run = run_tests(bench, TestRequest(written.path, {written.path: written.text}))

    assert not run.problem, run.output
    crash, right, wrong, told = map(run.case, written.names)
    assert (crash.failure.kind, crash.failure.in_request) == (kind, True), run.output
    place = production_frames(crash.failure)[0]
    assert (place.path, place.function) == (path, "show")
    assert right.outcome == "passed"
    assert f"{plan.WRONG_VALUE} (3)" in wrong.failure.message
    assert told.failure.message.startswith(f"{plan.ANSWERED} 200")


def test_django_signs_in_a_user(python_bench):
    client = next(each for each in python_clients(python_bench) if each.is_signed_in)

    check_client(python_bench, client, "with_django.py", "ZeroDivisionError")


@pytest.mark.parametrize(("framework", "name"), [("starlette", "app"), ("aiohttp", "create_app")])
def test_a_client_with_no_fixture(python_bench, framework, name):
    module, is_factory = f"with_{framework}", name != "app"
    app = AppObject(framework, f"{module}.py", module, name, is_factory, is_async=is_factory)

    check_client(python_bench, direct_client(python_bench, app), app.path, "ZeroDivisionError")


@pytest.mark.parametrize(
    ("host", "quoted_calls"), [("localhost", False), ("api.payments.net", True)]
)
def test_a_request_that_may_not_be_used_is_not_sent(node_bench, host, quoted_calls):
    issue = IssueSnapshot(title="A 500", body=f"`curl http://{host}/items/0` returns 500.")
    brief = Brief(issue, read(issue), node_bench, RepositoryConfig(quoted_calls=quoted_calls))

    found = BuiltinInvestigator().investigate(brief)

    assert not found.candidates
    assert not any("/items/0" in note for note in found.tried)


def test_supertest(node_bench):
    check_client(node_bench, next(supertest_clients(node_bench)), "app.js", "RangeError")


def test_the_started_application_gets_a_playwright_test(node_bench):
    tests = [RequestTest("crash", steps(0), plan.StatusBelow(500))]

    written = StartedAppClient(node_bench).write("items", tests)

    assert is_browser_test(written.path, written.text)
    assert not parse(written.text).has_error
    assert "awaitrequest.fetch(`/items/${id}`,{" in "".join(written.text.split())
    assert "expect(status < 500, answer).toBe(true)" in written.text


@pytest.mark.usefixtures("each_run_once")
def test_a_crash_in_flask_is_reproduced_with_the_projects_fixture(tmp_path):
    repo = web_project.build(tmp_path / "repo")
    issue = issue_file.read(stage.ISSUES / "server-error.md")

    report = triage(issue, Origin.local(repo.path), Settings(data_dir=tmp_path / "data")).report

    assert (report.verdict, report.ground.kind) == (Verdict.REPRODUCED, "crash")
    assert report.root_cause.locations[0].symbol == "describe"
    (test,) = report.reproduction.files.values()
    assert "(client):" in test
    assert "example.com" not in test
    assert "212" not in test
