"""Reading quoted JavaScript and TypeScript into a plan, and writing it out again."""

import json
import subprocess

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from bot.investigators.builtin.javascript import policy, syntax
from bot.investigators.builtin.javascript.literals import read_literal
from bot.investigators.builtin.javascript.printer import MAX_DEPTH, NAMES
from bot.investigators.builtin.javascript.source import read_source


def texts(source):
    return [statement.text for statement in read_source(source, "")]


@pytest.mark.parametrize(
    ("source", "written"),
    [
        ("const a: T = f<T>(x!, y as Z)", ["const a = f(x, y)"]),
        ("interface A { b: 1 }\ntype C = A\nf(‘x’)", ['f("x")']),
        (
            "require('left-pad').pad(1)",
            ['import leftPadModule from "left-pad"', "leftPadModule.pad(1)"],
        ),
        ("it('x', async () => { await f(1) })", ["await f(1)"]),
        ("(async () => { f(1) })()", ["f(1)"]),
        ("async function main() { f(1) }\nmain().catch(console.error)", ["f(1)"]),
        ("try { f(1) } catch (e) { console.log(e) }", ["f(1)"]),
        ("f().then((r) => console.log(r)).catch(console.error)", ["const r = await f()", "r"]),
        ("console.log(JSON.stringify(f(1), null, 2))", ["f(1)"]),
        ("console.log('got', f(1))", ['util.format("got", f(1))']),
        ("expect(f(1)).not.toBe(2)", ["assert.notStrictEqual(f(1), 2)"]),
        ("expect(f(1)).to.deep.equal([2])", ["assert.deepStrictEqual(f(1), [2])"]),
        ("for (let i = 0; i < 2; i++) f(a[i])", ["for (let i = 0; i < 2; i++) f(a[+i])"]),
        ("f(a[a.length - 1], process.argv)", ["f(a[a.length - 1], processArguments)"]),
        ("export function* f(a?: T) { yield a }", ["function * f(a) {\n  yield a;\n}"]),
        ("class A<T> extends B { c: T = 1 }", ["class A extends B {\n  c = 1;\n}"]),
        ("f(1);\n=> 2\nf(2);\n>> 3 apples", ["f(1)", "f(2)"]),
        ("t.is(f(1), 2, 'why')", ["assert.strictEqual(f(1), 2)"]),
    ],
)
def test_quoted_code_becomes_plain_statements(source, written):
    assert texts(source) == written


def test_each_way_to_import_gives_the_same_kind_of_node():
    source = "import a, { b as c } from 'x'\nconst { d, e: f } = require('x'), g = require('x').h"
    assert [(s.imported.binds, s.imported.path) for s in read_source(source, "ts")] == [
        ("a", ("default",)),
        ("c", ("b",)),
        ("d", ("d",)),
        ("f", ("e",)),
        ("g", ("h",)),
    ]


@pytest.mark.parametrize(
    "source",
    [
        "eval('1')",
        "\\u0065val('1')",
        "new Function('return 1')",
        "class Function {}",
        "f.constructor('return 1')()",
        "f['constructor']",
        "f['constr\\x75ctor']",
        "f?.constructor",
        "f[key]",
        "f['con' + 'structor']",
        "const { constructor: make } = f",
        "const { [key]: make } = f",
        "({ constructor: make } = f)",
        "f(({ constructor }) => constructor)",
        "for ({ constructor: make } of [f]) g()",
        "Object.getOwnPropertyDescriptor(f, 'x')",
        "Reflect.get(f, 'x')",
        "import('x')",
        "require(name)",
        "const load = require",
        "process.exit()",
        "f({ process })",
        "globalThis.x",
        "f(arguments)",
        "f(import.meta.url)",
        "f(`${eval('1')}`)",
        "import { execSync } from 'x'",
        "class A extends Function {}",
        "with (f) g()",
        "[{ constructor: make }] = [f]",
        "({ a: { 'constructor': make } } = f)",
        "({ a = 1, [key]: make } = f)",
        "f[a + b]",
        "process.argv.constructor",
        "f(async () => await /x/.test(process.env))",
    ],
)
def test_what_leads_to_an_evaluator_is_left_out(source):
    kept, refused = read_source(f"first();\n{source}", "js")
    assert (kept.text, refused.text, bool(refused.omission)) == ("first()", "", True)


def test_comments_go_to_the_statement_that_they_are_about():
    source = "f(1) // => 2\n// this one breaks\nf(2)\n// => {\n//   a: 1\n// }\n\n// also\nf(3)"
    assert [(s.lead, s.comment) for s in read_source(source, "js")] == [
        ("", "=> 2"),
        ("this one breaks", "=> { a: 1 }"),
        ("also", ""),
    ]


def test_only_free_names_count_as_used():
    [statement] = read_source(
        "const a = b.map((c, { d = e }) => { const g = c; return g + d })", ""
    )
    assert (statement.binds, statement.uses) == ({"a"}, {"b", "e"})


def test_other_languages_are_not_read():
    assert read_source("f(1)", "python") == []
    assert read_source("SELECT a FROM b WHERE (", "") == []


def test_a_literal_has_one_form_however_it_is_quoted():
    forms = {read_literal(x) for x in ("{b: -1.50, a: ['x']}", '{"a":["x"],"b":-1.5}')}
    assert forms == {'{ a: ["x"], b: -1.5 }'}
    assert [read_literal(x) for x in ("f(1)", "PT3H", "1); (2", "{ [a]: 1 }")] == [None] * 4


def test_written_code_means_what_the_quoted_code_meant():
    sources = [
        r"""['\'"\\', '\u{1F600}\x00\u2028', '\ud800', `a\`\${b}${1 + 1}\n"`]""",
        "[(1 + 2) * 3, 1 - (2 - 3), 2 ** 3 ** 2, - -1, 0x10, 1_0, 1e21, (5).toFixed(1)]",
        "[(() => ({ a: 1 }))(), (null ?? 1) || 2, null?.a, /[/]\\//.test('//'), typeof 1n]",
        "new (class extends Array { static a = 1; get b() { return 2 } })(1, 2).b",
        "(([a, b = 2], ...c) => { for (let i = 0; i < 2; i++) a += b; return [a, c] })([1], 3)",
        "(() => { let a = 1\n a\n ++a\n do a--; while (a > 0)\n"
        "switch (a) { case 0: return - -a } })()",
        "(() => { try { return 1 } finally { [1, 2,].map(a => a) } })()",
    ]
    written = [read_source(f"x = {source}", "")[0].value for source in sources]
    script = f"console.log(JSON.stringify([[{', '.join(sources)}], [{', '.join(written)}]]))"
    output = subprocess.run(["node", "-e", script], capture_output=True, check=True).stdout
    quoted_values, written_values = json.loads(output)
    assert written_values == quoted_values


WORDS = r"""
    ( ) [ ] { } , ; . ?. ... => = + - ! ? : ` ${ ' " / // /* */ \ < > * @ # a f 1 1n 'x' const class
    extends function async await new return if else for of import from export try catch as this
    super require eval constructor expect it f(a) console.log( a.then( require('x') it('x',()=>{
"""
TOKENS = [*WORDS.split(), "\n", "\ud800", "\0"]


@seed(1)
@settings(max_examples=1500, deadline=None, database=None)
@given(st.lists(st.sampled_from(TOKENS), max_size=14), st.sampled_from(["", " "]))
def test_any_text_gives_a_closed_plan(tokens, space):
    source = space.join(tokens)
    read_literal(source)
    for statement in read_source(source, ""):
        for part in syntax.walk(syntax.parse("" if statement.imported else statement.text)):
            key = part.child_by_field_name("property")
            assert not (part.type in NAMES and syntax.text_of(part) in policy.FORBIDDEN_NAMES)
            assert not key or policy.is_plain_key(syntax.text_of(key))


@seed(2)
@settings(max_examples=200, deadline=None, database=None)
@given(st.text())
def test_any_string_survives_being_written(text):
    assert read_source(f"f({syntax.quoted(text)})", "")[0].texts == [text]


@seed(3)
@settings(max_examples=60, deadline=None, database=None)
@given(
    st.sampled_from(
        [("f(", ")"), ("[", "]"), ("!", ""), ("", ".a"), ("", "+1"), ("()=>", ""), ("`${", "}`")]
    ),
    st.integers(0, MAX_DEPTH) | st.integers(0, 3000),
)
def test_nesting_is_bounded(pair, depth):
    [statement] = read_source(f"x = {pair[0] * depth}a{pair[1] * depth}", "")
    if depth >= MAX_DEPTH:
        assert "nested" in statement.omission
    elif depth < MAX_DEPTH // 3:
        assert statement.omission is None
