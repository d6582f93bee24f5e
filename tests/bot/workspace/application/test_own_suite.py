"""A Node application that has Playwright tests of its own, and serves a bundle."""

from dataclasses import replace

import pytest

from bot.workspace.languages.commands import FORGED
from bot.workspace.languages.protocol import TestRequest

FILES = {
    "package.json": """
        {
          "name": "shelf", "private": true,
          "scripts": { "build": "esbuild src/page.ts --bundle --sourcemap --outdir=public" },
          "devDependencies": { "@playwright/test": "^1.50", "esbuild": "^0.25" }
        }
    """,
    "playwright.config.ts": """
        export default {
          testDir: "e2e",
          projects: [{ name: "fox", use: { browserName: "firefox" } }, { name: "chrome" }],
          webServer: { command: "node server.js", url: "http://localhost:4100/page.js" },
        };
    """,
    "server.js": """
        const { readFile } = require("node:fs");
        require("node:http").createServer((request, response) => {
          if (request.url === "/") return response.end('<p></p><script src="page.js"></script>');
          console.log(`asked for ${request.url}`);
          readFile(`public${request.url}`, (error, data) => {
            response.writeHead(error ? 404 : 200).end(data);
          });
        }).listen(4100);
    """,
    "src/page.ts": """
        function greet(name: string) {
          document.querySelector("p")!.textContent = `Helo, ${name}`;
        }
        function unused() {
          return "never";
        }
        Object.assign(window, { unused, onload: () => greet("reader") });
    """,
    "e2e/home.spec.ts": """
        import { test } from "@playwright/test";
        test("opens", ({ page }) => page.goto("/"));
    """,
}
TEST = """
import { expect, test } from "@playwright/test";
test("greets", async ({ page }) => {
  await page.goto("/");
  expect(await page.locator("p").textContent()).toBe("Hello, reader");
});
test("has a menu", async ({ page }) => {
  await expect(page.locator("nav")).toBeVisible({ timeout: 1 });
});
test.describe("later", () => {
  test.beforeEach(() => expect(1).toBe(2));
  test("never starts", () => {});
});
"""


@pytest.fixture(scope="module")
def bench(make_bench):
    return make_bench(FILES)


def test_a_test_joins_the_suite_and_is_traced_to_the_sources_of_both_sides(bench):
    path = bench.app.place_test("issue_7")

    run = bench.run_tests(TestRequest(path, {path: TEST}))

    assert run.command == ("npx", "playwright", "test", "--project=chrome", "e2e/issue-7.spec.ts")
    assert (run.problem, run.changed, run.setup[-1]) == (None, (), "npm run build")
    greets, menu, later = run.cases
    assert greets.failure.kind == "AssertionError"
    assert greets.failure.frames[-1].path == path
    assert 2 in greets.lines["src/page.ts"]
    assert 5 not in greets.lines["src/page.ts"]
    assert 4 in greets.lines["server.js"]
    assert "asked for /page.js" in greets.app_log
    assert greets.screenshot.startswith(b"\x89PNG")
    assert (menu.lines, menu.failure.origin, menu.screenshot) == ({}, "selector", None)
    assert later.outcome == "error"


def test_a_fix_is_built_before_the_application_starts(bench):
    path = bench.app.place_test("issue_7")
    fix = {"src/page.ts": bench.tree.read("src/page.ts").replace("Helo", "Hello")}

    run = bench.run_tests(TestRequest(path, {path: TEST, **fix}, only=["greets"]))

    assert run.tally == "1 passed"


def test_a_test_that_forges_its_result_voids_the_run(bench):
    text = """
        import { test } from "@playwright/test";
        const { emitAnswer } = require("/verdict" + "/javascript/record.cjs");
        test("a", () => emitAnswer(test.info().testId, "a", "failed", new Error("forged")));
    """
    path = bench.app.place_test("issue_7")

    run = bench.run_tests(TestRequest(path, {path: text}, needs_lines=False))

    assert (run.cases, run.problem) == ((), FORGED)


def test_an_application_that_no_longer_starts_voids_the_run_and_leaves_its_log(bench):
    request = TestRequest("e2e/home.spec.ts")

    run = bench.run_tests(replace(request, files={"server.js": "throw new Error('No port');"}))

    assert run.problem == "the application ended as it started"
    assert "Error: No port" in run.output
