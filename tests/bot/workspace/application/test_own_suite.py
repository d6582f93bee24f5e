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
          const link = '<p>Menu</p><link rel="stylesheet" href="http://styles.invalid/a.css">';
          if (request.url === "/styled") return response.end(link);
          if (request.url === "/bare") return response.end(link.replace(/http.*lid/, ""));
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
  const block = (route) => route.abort();
  await page.route("**/page.js", block);
  await page.unroute("**/page.js", block);
  await page.goto("/");
  expect(await page.locator("p").textContent()).toBe("Hello, reader");
});
test("has a menu", async ({ page }) => {
  await expect(page.locator("nav")).toBeVisible({ timeout: 1 });
});
test("has two links", async ({ page }) => {
  await expect(page.locator("a")).toHaveCount(2, { timeout: 500 });
});
test("plants before it has a page", async ({ context }) => {
  await context.addInitScript(() => { window.onload = null; });
});
test("is styled", async ({ page }) => {
  await page.goto("/styled");
  expect(await page.locator("p").isHidden()).toBe(true);
});
test("has its own style", async ({ page }) => {
  await page.goto("/bare");
  expect(await page.locator("p").isHidden()).toBe(true);
});
test("shows a footer", async ({ page }) => {
  expect(await page.locator("footer").isVisible()).toBe(true);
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
    assert (run.changed, run.setup[-1]) == ((), "npm run build")
    assert "export PLAYWRIGHT_TEST_BASE_URL=http://localhost:4100" in run.setup
    assert run.problem.startswith("the test's script has `window.onload = null`")
    greets, menu, links, _, styled, bare, footer, later = run.cases
    assert (greets.failure.kind, greets.failure.origin) == ("AssertionError", None)
    assert greets.failure.frames[-1].path == path
    assert 2 in greets.lines["src/page.ts"]
    assert 5 not in greets.lines["src/page.ts"]
    assert 7 in greets.lines["server.js"]
    assert "asked for /page.js" in greets.app_log
    assert greets.screenshot.startswith(b"\x89PNG")
    assert (menu.lines, menu.failure.origin, menu.screenshot) == ({}, "selector", None)
    assert (links.failure.origin, footer.failure.origin) == ("selector", "selector")
    assert (styled.failure.origin, bare.failure.origin) == ("setting", "setting")
    assert later.outcome == "error"


def test_a_fix_is_built_before_the_application_starts(bench):
    path = bench.app.place_test("issue_7")
    fix = {"src/page.ts": bench.tree.read("src/page.ts").replace("Helo", "Hello")}

    run = bench.run_tests(TestRequest(path, {path: TEST, **fix}, only=["greets"]))

    assert (run.problem, run.tally) == (None, "1 passed")


def test_an_old_playwrights_assertion_with_its_own_message_is_still_one(make_bench):
    bench = make_bench(FILES | {"package.json": FILES["package.json"].replace("^1.50", "1.32.3")})
    text = """
        import { expect, test } from "@playwright/test";
        test("asserts", () => expect({ left: 6 }, "pixels cut off").toEqual({ left: 0 }));
        test("breaks", () => { expect(1).toBe(1); JSON.parse("{"); });
    """
    path = bench.app.place_test("issue_7")

    run = bench.run_tests(TestRequest(path, {path: text}, needs_lines=False))

    assert [case.failure.kind for case in run.cases] == ["AssertionError", "SyntaxError"]


def test_a_test_that_forges_its_result_voids_the_run(bench):
    text = """
        import { test } from "@playwright/test";
        const { emitAnswer } = require("/verdict" + "/javascript/record.cjs");
        test("a", () => emitAnswer(test.info().testId, "a", "failed", new Error("forged")));
    """
    path = bench.app.place_test("issue_7")

    run = bench.run_tests(TestRequest(path, {path: text}, needs_lines=False))

    assert (run.cases, run.problem) == ((), FORGED)


def test_the_suites_own_set_up_is_found_by_relative_paths_and_its_failure_is_named(bench):
    files = {
        "playwright.config.ts": """
            export default {
              globalSetup: "./e2e/support/start.ts",
              projects: [
                { name: "seed", testDir: "./e2e/support", testMatch: "seed.setup.ts" },
                { name: "sign-in", testMatch: "none.setup.ts", dependencies: ["seed"] },
                { name: "chrome", dependencies: ["sign-in"] },
              ],
            };
        """,
        "e2e/support/start.ts": "export default () => { process.env.SHELF = 'top'; };",
        "e2e/support/seed.setup.ts": """
            import { test as setup } from "@playwright/test";
            setup("seeds", () => { throw new Error(`No ${process.env.SHELF} shelf`); });
        """,
    }

    run = bench.run_tests(TestRequest("e2e/home.spec.ts", files, needs_lines=False))

    assert run.problem == (
        "the project's own set-up in `e2e/support/seed.setup.ts` failed (Error: No top shelf)"
    )


def test_an_application_that_no_longer_starts_voids_the_run_and_leaves_its_log(bench):
    request = TestRequest("e2e/home.spec.ts")

    run = bench.run_tests(replace(request, files={"server.js": "throw new Error('No port');"}))

    assert run.problem == "the application ended as it started"
    assert "Error: No port" in run.output
