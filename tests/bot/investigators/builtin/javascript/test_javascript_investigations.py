"""Whole investigations of a small CommonJS package, in the real sandbox."""

import json
import textwrap

import pytest

from bot.investigators.builtin import language
from bot.verify.candidate import Argument, ProjectCall
from bot.verify.observation import Absent, Refused, Shown, Unclear

SHOP = textwrap.dedent("""
    const { execSync } = require("node:child_process");

    function initials(name) {
      return name.split(" ").map((word) => word[0].toUpperCase()).join("");
    }
    class Basket {
      items = [];
      add(price) { this.items.push(price); return this; }
      total() { return this.items.slice(1).reduce((a, b) => a + b, 0); }
    }
    function parse(text) {
      return text.trim().split("\\n").map((line) => line.split("=")[1].trim());
    }
    function discount(percent) {
      if (percent > 100) throw new RangeError("percent is too large");
      return percent / 100;
    }
    function change(amount) {
      while (amount !== 0) amount -= 2;
    }
    const formula = (text) => new Function(`return ${text}`)().toFixed(1);
    const stock = async (name) => ({ tea: [1] })[name].length;
    const hour = (stamp) => new Date(stamp).getHours();
    function usage(argv) {
      console.log(`usage: ${argv[1]} ${argv[3]}`);
      process.exit(0);
    }
    module.exports = { initials, Basket, parse, discount, change, formula, stock, hour, usage };
    Object.assign(module.exports, { runText: eval, launch: execSync, host: process });
""")
CRASH = "TypeError: Cannot read properties of undefined (reading 'toUpperCase')"
FIXED_TOTAL = {"index.js": SHOP.replace(".slice(1)", "")}


@pytest.fixture(scope="module")
def bench(make_bench):
    manifest = {"name": "corner-shop", "version": "1.0.0", "bin": {"shop": "bin/shop.js"}}
    program = """
        const text = require("node:fs").readFileSync(0, "utf8");
        if (text) console.log(require("..").parse(text));
    """
    readme = "const { Basket } = require('corner-shop')\nconst basket = new Basket()\n"
    files = {"package.json": json.dumps(manifest), "README.md": readme, "bin/shop.js": program}
    return make_bench(files | {"index.js": SHOP})


def test_a_crash_test_is_just_the_steps(bench, investigate, seen):
    body = f"`initials('a  b')` throws\n```\n{CRASH}\n```"
    [candidate] = investigate(bench, "Two spaces", body).candidates
    assert candidate.files[candidate.path].endswith(
        'const { initials } = require("../");\n\n'
        'describe("initials", () => {\n'
        '  it("does not throw TypeError", () => {\n'
        '    initials("a  b");\n'
        "  });\n});\n"
    )
    given = Argument("name", ("string",), '"a  b"')
    assert candidate.checks[0].calls == (ProjectCall("initials", "index.js", 3, (given,)),)
    assert isinstance(seen(bench, candidate), Shown)

    def with_check(statement):
        check = f"if (/  /.test(name)) {statement};\nreturn name.split"
        return {"index.js": SHOP.replace("return name.split", check)}

    assert isinstance(seen(bench, candidate, with_check("throw new TypeError('bad')")), Refused)
    assert isinstance(seen(bench, candidate, with_check("misspelt()")), Unclear)
    renamed = {"index.js": SHOP.replace("initials", "letters")}
    assert isinstance(seen(bench, candidate, renamed), Unclear)


@pytest.mark.parametrize(
    "body",
    [
        "```js\nconsole.log(basket.add(1).add(2).total()) // expected 3, got 2\n```",
        "```\n> const b = new Basket()\nundefined\n> b.add(1).add(2).total()\n2\n```\nIt is wrong.",
        "```ts\nimport shop from 'corner-shop'\n"
        "test('x', () => { expect(new shop.Basket().add(1).add(2).total()).toBe(3) })\n```",
        "`new cornerShop.Basket().add(1).add(2).total()` returns `2` instead of `3`.",
    ],
)
def test_a_wrong_value_is_found_in_each_form(bench, investigate, seen, body):
    [candidate] = investigate(bench, "total is wrong", body).candidates
    assert isinstance(seen(bench, candidate), Shown)
    assert isinstance(seen(bench, candidate, FIXED_TOTAL), Absent)


def test_a_document_goes_to_the_function_in_the_stack_trace(bench, investigate, seen):
    body = """
        ```ini
        a=1
        b
        ```
        gives
        ```
        TypeError: Cannot read properties of undefined (reading 'trim')
            at Object.parse (/app/node_modules/corner-shop/index.js:13:10)
        ```
    """
    [candidate] = investigate(bench, "This file breaks it", body).candidates
    assert 'cornerShop.parse("a=1\\nb");' in candidate.files[candidate.path]
    assert isinstance(seen(bench, candidate), Shown)
    assert not candidate.faithful


def test_an_error_that_is_wanted_is_asserted(bench, investigate, seen):
    [candidate] = investigate(bench, "Bad", "```js\ndiscount(-5) // should throw\n```").candidates
    assert isinstance(seen(bench, candidate), Shown)
    assert isinstance(seen(bench, candidate, {"index.js": SHOP.replace("> 100", "< 0")}), Absent)


def test_a_promise_is_awaited(bench, investigate, seen):
    body = f"```js\nstock('milk')\n```\n{CRASH.replace('toUpperCase', 'length')}"
    [candidate] = investigate(bench, "Unknown goods", body).candidates
    assert 'await stock("milk");' in candidate.files[candidate.path]
    assert isinstance(seen(bench, candidate), Shown)


def test_a_hang_fails_by_itself(bench, investigate, seen, monkeypatch):
    monkeypatch.setattr(language, "STEP_SECONDS", 1)
    [candidate] = investigate(bench, "change hangs", "```js\nchange(3)\n```").candidates
    assert isinstance(seen(bench, candidate), Shown)
    assert isinstance(seen(bench, candidate, {"index.js": SHOP.replace("!== 0", "> 0")}), Absent)


def test_the_packages_own_program_is_run(bench, investigate, seen):
    body = """
        ```
        $ echo b | npx shop
        TypeError: Cannot read properties of undefined (reading 'trim')
        ```
    """
    [candidate] = investigate(bench, "Crash", body).candidates
    assert isinstance(seen(bench, candidate), Shown)
    assert isinstance(seen(bench, candidate, {"index.js": SHOP.replace("[1].", "[1]?.")}), Absent)
    another_crash = {"index.js": SHOP.replace("[1].trim()", "[0].trimmed()")}
    assert isinstance(seen(bench, candidate, another_crash), Unclear)


def test_a_program_that_crashes_does_not_pass_a_test_of_its_output(bench, investigate, seen):
    body = "```\n$ echo a=1 | shop\n[ '1' ]\n```"
    [candidate] = investigate(bench, "Wrong type", body).candidates
    assert isinstance(seen(bench, candidate), Shown)
    assert isinstance(seen(bench, candidate, {"index.js": SHOP.replace("[1].", "[2].")}), Unclear)


def test_a_script_gets_its_command_line_and_what_it_prints_is_checked(bench, investigate, seen):
    body = """
        ```js
        require('corner-shop').usage(process.argv)
        ```
        ```console
        ./till --help
        usage: till undefined
        ```
        I expected `usage: till --help`.
    """
    [candidate] = investigate(bench, "Wrong usage", body).candidates
    assert isinstance(seen(bench, candidate), Shown)
    assert isinstance(seen(bench, candidate, {"index.js": SHOP.replace("v[3]", "v[2]")}), Absent)


def test_the_reporters_time_zone_is_set_by_the_test(bench, investigate, seen):
    body = "My time zone is Asia/Tokyo, and `hour(0)` gives `9` instead of `0`."
    [candidate] = investigate(bench, "Wrong hour", body).candidates
    assert '{ TZ: "Asia/Tokyo" }' in candidate.files[candidate.path]
    assert isinstance(seen(bench, candidate), Shown)


def test_a_quoted_file_that_another_requires_is_part_of_the_plan(bench, investigate, seen):
    body = """
        `lib.js`:
        ```js
        const full = () => new Basket().add(1).add(2)
        module.exports = { full }
        ```
        ```js
        const lib = require('./lib')
        lib.full().total() // 2, should be 3
        ```
    """
    [candidate] = investigate(bench, "Wrong sum", body).candidates
    assert "assert.strictEqual(full().total(), 3);" in candidate.files[candidate.path]
    assert isinstance(seen(bench, candidate, FIXED_TOTAL), Absent)


def test_an_error_thrown_on_purpose_is_not_taken_for_an_unnamed_crash(bench, investigate):
    assert not investigate(bench, "discount crashes", "```js\ndiscount(101)\n```").candidates


def test_a_name_that_nothing_supplies_is_asked_for(bench, investigate):
    body = f"```js\nconst name = customer.name\ninitials(name)\n```\n```\n{CRASH}\n```"
    found = investigate(bench, "initials throws", body)
    assert not found.candidates
    assert "`customer`" in found.questions[0]


@pytest.mark.parametrize(
    "code",
    [
        "shop.runText('1')",
        "const { launch: go } = shop; go('true')",
        "const later = () => shop.launch('true'); later",
        "const alias = shop; alias.host.title",
        "Object.values(shop).at(-3)('1')",
        "require('node:child_process').exec('true')",
        "require('node:vm').Script",
        "require('corner-shop/bin/shop.js').x",
        "shop.formula('1')",
    ],
)
def test_set_up_reaches_no_evaluator_or_process(bench, investigate, code):
    *setup, value = code.split("; ")
    lines = ["const shop = require('corner-shop')", *setup, f"const extra = {value}"]
    script = "\n".join([*lines, "shop.initials('a  b', extra)"])
    found = investigate(bench, "Two spaces", f"```js\n{script}\n```\n```\n{CRASH}\n```")
    assert not found.candidates
    assert any("left out" in note for note in found.tried)


def test_an_evaluator_that_is_the_reported_api_comes_with_a_warning(bench, investigate):
    body = (
        "```js\nformula('null')\n```\nTypeError: Cannot read properties of null (reading 'toFixed')"
    )
    [candidate] = investigate(bench, "formula crashes", body).candidates
    assert "evaluates text as code" in candidate.warnings[0]
