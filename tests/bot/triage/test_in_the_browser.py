"""A whole triage of a web application, with a scripted model and real Chromium."""

import json

import pytest

from bot.issue.snapshot import IssueSnapshot
from bot.triage.pipeline import triage
from bot.workspace.origin import Origin
from report_formats.model import Verdict
from tests.support import basket
from tests.support.repos import Repo
from tests.support.scripted_model import ScriptedModel, call

pytestmark = pytest.mark.slow

FILES = {
    "requirements.txt": "",
    "package.json": '{"devDependencies": {"no-such-linter-exists": "0.0.0-never"}}',
    "Procfile": "release: python make_data.py\nweb: python server.py\n",
    "make_data.py": """
        import sqlite3

        sqlite3.connect("guests.db").execute("create table guests (name text)")
    """,
    "server.py": """
        import json
        import os
        import sqlite3
        from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


        class Handler(SimpleHTTPRequestHandler):
            def do_POST(self):
                with sqlite3.connect("guests.db") as database:
                    database.execute("insert into guests values ('someone')")
                    [count] = database.execute("select count(*) from guests").fetchone()
                self.send_response(200)
                self.end_headers()
                self.wfile.write(json.dumps(count).encode())


        ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
    """,
    "index.html": """
        <button onclick="signBook()">Sign</button> <output></output>
        <script src="book.js"></script>
    """,
    "book.js": """
        async function signBook() {
          const count = await (await fetch("/", { method: "POST" })).json();
          const noun = "guests";
          document.querySelector("output").textContent = `${count} ${noun}`;
        }
    """,
    "tests/test_nothing.py": "def test_sum():\n    assert sum([1]) == 1\n",
}
ISSUE = IssueSnapshot(title="Wrong plural", body='The first to sign the book is told "1 guests".')
PATH = "tests/browser/plural.e2e.mjs"
TEST = """\
import { expect, test } from "@playwright/test";

async function sign(page) {
  await page.goto("/");
  await page.getByRole("button").click();
  await page.getByText(/guest/).waitFor();
  return page.evaluate(() => document.querySelector("output").textContent);
}

test("test_bug", async ({ page }) => {
  expect(await sign(page)).toBe("1 guest");
});

test("test_control", async ({ page }) => {
  expect(await sign(page)).toBe("2 guests");
});
"""
PLANTING = TEST.replace(
    "  return page",
    """  await page.locator("output").evaluate((it) => (it.textContent += "!"));\n  return page""",
)
FIX = {"path": "book.js", "old": '"guests"', "new": 'count === 1 ? "guest" : "guests"'}


@pytest.fixture(scope="module")
def triaged(module_folder):
    repo = Repo(module_folder / "repo")
    repo.commit(FILES | {".github/verdict.yml": "budgets: {bisect_minutes: 0}"})
    steps = [
        {"action": "open", "target": "http://0.0.0.0:8000/"},
        {"action": "click", "target": "role=button"},
        {"action": "color_scheme", "value": "dark"},
        {"action": "viewport", "value": "390x600"},
        {"action": "read", "value": "[isSecureContext, innerWidth, fetch('/lost') && 0]"},
        {"action": "shell", "value": "ls *.db"},
        {"action": "wait", "target": "text=guests"},
    ]
    cause = [{"path": "book.js", "start_line": 3, "end_line": 3, "reason": "It is always plural."}]
    answers = [
        [
            call("browse", steps=steps, screenshot=True),
            call("write_test", path=PATH, content=PLANTING),
            call("run_test", path=PATH),
        ],
        400,  # As a server answers whose model can't see.
        [
            call("write_test", path=PATH, content=TEST),
            call("run_test", path=PATH),
            call("try_fix", edits=[FIX], path=PATH),
        ],
        basket.submit(quote="1 guests", reproduction={"run": 2}, locations=cause),
        basket.submit(quote="1 guests", reproduction={"run": 3}, locations=cause, fix_run=4),
    ]
    with ScriptedModel(*answers) as model:
        settings = basket.settings_for(model, module_folder / "data")
        return triage(ISSUE, Origin.local(repo.path), settings), model


def results(model):
    return [m["content"] for m in model.requests[-1]["messages"] if m["role"] == "tool"]


def test_the_model_reads_the_page_and_is_shown_pictures_until_it_refuses_one(triaged):
    _, model = triaged

    seen = results(model)[0]
    assert "Started afresh with `python server.py`, at http://localhost:8000" in seen
    assert '- button "Sign"\n- status: 1 guests' in seen
    assert "Step 5, read: [false,390,0]" in seen
    assert "Step 6, shell: exit 0\nguests.db" in seen
    assert "/lost gave 404" in seen
    assert "data:image/png;base64," in json.dumps(model.requests[1])
    assert "data:image" not in json.dumps(model.requests[2:])


def test_a_test_that_plants_the_symptom_is_refused_at_its_run_and_when_it_is_handed_in(triaged):
    _, model = triaged

    refusals = [text for text in results(model) if "could plant the symptom" in text]
    assert 'it.textContent += "!"' in refusals[0]
    assert "`test_bug` does not count" in refusals[1]


def test_the_bug_is_reproduced_from_fresh_data_with_the_code_of_both_sides_reached(triaged):
    outcome, model = triaged

    assert outcome.report.verdict is Verdict.REPRODUCED
    assert outcome.report.root_cause.confidence == "high"
    assert outcome.report.environment.runtime.startswith("Python")  # Not that of `package.json`.
    reach = next(text for text in results(model) if text.startswith("Run 3")).split("\n")[1]
    assert all(path in reach for path in ("book.js", "server.py", "index.html"))


def test_the_report_has_all_that_runs_the_test_and_the_verifiers_pictures(triaged):
    outcome, _ = triaged
    test = outcome.report.reproduction

    assert test.command == ["npm", "test", "--prefix", "tests/browser"]
    assert (
        "python make_data.py && python server.py"
        in test.files["tests/browser/playwright.config.mjs"]
    )
    assert "\x1b" not in test.actual
    assert "/out/" not in test.actual
    failure, fixed = test.screenshots
    assert failure.caption.endswith("`test_bug` fails.")
    assert fixed.caption.startswith("With the throwaway fix")
    assert {*outcome.captures} == {failure.path, fixed.path, test.trace}
    assert outcome.captures[failure.path] != outcome.captures[fixed.path]
