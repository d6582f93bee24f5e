import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.issue.reading import (
    Exchange,
    NamedTest,
    QuotedFrame,
    Remark,
    ReportedError,
    Role,
    read,
    read_remark,
    visible_text,
    wanted_error,
)
from bot.issue.reading.read import MAX_COMMENTS, MAX_TEXT
from bot.issue.snapshot import Comment, IssueSnapshot

CODE = "import shop\nshop.total([1, 2])"


def reading_of(body, title="A title", comments=()):
    return read(IssueSnapshot(title=title, body=body, comments=comments))


def quoted(body):
    return [block for block in reading_of(body).blocks if block.form in ("fenced", "bare")]


def indent(text, margin):
    return "".join(margin + line for line in text.splitlines(keepends=True))


@pytest.mark.parametrize(
    "body",
    [
        f"```python\n{CODE}\n```",
        f"~~~~\n{CODE}\n~~~~",
        f"```\n{CODE}```\nThat is all of it.",
        f"```\n{CODE}",
        f"I ran this:\n\n{indent(CODE, '    ')}\n\nand it went badly for all of us.",
        f"I ran this:\n{indent(CODE, '  ')}\nand it went badly for all of us.",
        f"```\n{CODE.replace(' ', chr(0xA0))}\n```",
        f"```\n\x1b[1;32m{CODE}\x1b[0m\n```",
        f"I ran this:\n{CODE}\nThe result was not what anybody wanted.",
        "1. Run\n" + indent(f"```py\n{CODE}\n```", "   "),
        indent(f"```py\n{CODE}\n```", "> "),
        f"<details><summary>Code</summary>\n\n```\n{CODE}\n```\n</details>",
        f"<pre><code>{CODE}</code></pre>",
        f"### Example\n\n```\n{CODE}\n```\n\n### Logs\n\n_No response_",
        f"\ufeffHallo,\r\n```\r\n{CODE.replace(chr(10), chr(13) + chr(10))}\r\n```\r\n",
        f"```\n{CODE}\n```".encode("utf-16-le").decode(),
    ],
)
def test_code_is_found_in_every_form(body):
    assert [block.text for block in quoted(body)] == [CODE]


def test_indented_code_ends_where_the_indentation_does():
    blocks = quoted(f"Voici :\n\n{indent(CODE, '    ')}\n\nKeyError: 2")
    assert blocks[0].text == CODE


def test_prose_is_not_code():
    body = "total(x) is slow when it is given a long list.\nimport taxes are too high for us."
    assert quoted(body) == []


@pytest.mark.parametrize(
    ("text", "prompt", "source"),
    [
        (">>> f(1,\n...   2)\n3", "python", "f(1,\n  2)"),
        ("In [7]: f(1,\n   ...:   2)\nnoise\nOut[7]: 3", "python", "f(1,\n  2)"),
        ("$ node\n> f(1,\n...   2)\n3", "node", "f(1,\n  2)"),
        ("./shop add 1 2\n3", "shell", "./shop add 1 2"),
        ("$ python -c 'import a\nprint(a)'\n3", "shell", "python -c 'import a\nprint(a)'"),
        ("(venv) me@box:~/x$ shop add 1 2\n3", "shell", "shop add 1 2"),
    ],
)
def test_transcripts_are_split_into_inputs_and_outputs(text, prompt, source):
    [block] = quoted(f"```\n{text}\n```")
    assert (block.prompt, block.exchanges) == (prompt, (Exchange(source, "3"),))


def test_an_unfenced_transcript_ends_where_the_prose_starts_again():
    [block] = quoted(">>> f(1)\n[1, 1]\nAs you can see this has one too many.")
    assert block.exchanges == (Exchange("f(1)", "[1, 1]"),)


@pytest.mark.parametrize(
    ("lead", "role"),
    [
        ("This doesn't work:", Role.FAILING),
        ("This works as expected:", Role.WORKING),
        ("The first one fails, but this works:", Role.WORKING),
        ("This works in 1.2:", Role.FAILING),
        ("### Expected behavior", Role.EXPECTED),
        ("### What did you expect to happen?", Role.EXPECTED),
        ("**Actual output**", Role.FAILING),
        ("Resultado esperado:", Role.EXPECTED),
        ("My workaround, which works:", Role.PATCH),
        ("This is not handled correctly:", Role.FAILING),
        ("This should work:", Role.FAILING),
        ("works, whereas", Role.FAILING),
        ("I would expect to see something like this:", Role.EXPECTED),
        ("The following should return 3:", Role.UNCLEAR),
        ("The solution is wrong:", Role.FAILING),
        ("In a new virtual environment with nothing else, run:", Role.NEUTRAL),
        ("Take this:", Role.NEUTRAL),
    ],
)
def test_the_words_before_a_block_give_its_role(lead, role):
    assert quoted(f"{lead}\n```\n{CODE}\n```")[0].role is role


def test_a_diff_is_a_patch_whatever_is_said_of_it():
    assert quoted("This fails:\n```\n@@ -1 +1 @@\n-a\n+b\n```")[0].role is Role.PATCH


@pytest.mark.parametrize(
    ("body", "name"),
    [
        ("With `conf/shop.toml`:\n```\na = 1\n```", "conf/shop.toml"),
        ("```\n# prices.csv\n1,2\n```", "prices.csv"),
        ("With `../../etc/shop.toml`:\n```\na = 1\n```", None),
        ("With `/etc/shop.toml`:\n```\na = 1\n```", None),
    ],
)
def test_a_block_may_be_given_as_a_file(body, name):
    assert quoted(body)[0].filename == name


@pytest.mark.parametrize(
    ("comment", "actual", "expected"),
    [
        ("expected 3, got 2", "2", "3"),
        ("=> [1, 2]", "[1, 2]", None),
        ("returns 'a' instead of 'b'", "'a'", "'b'"),
        ("want { a: [] } , got { a: [null] }", "{ a: [null] }", "{ a: [] }"),
        ("gives 2 (expected 3)", "2", "3"),
        ("should be True but is False", "False", "True"),
        ("[1, 2]", "[1, 2]", None),
        ("'a' ❌ should be 'b'", "'a'", "'b'"),
        ("false (expected true)", "false", "true"),
        ("'we want 2'", "'we want 2'", None),
        ("2 of them", None, None),
        ("should not be None", None, None),
        ("make a basket", None, None),
    ],
)
def test_comments_state_values(comment, actual, expected):
    remark = read_remark(comment)
    assert (remark.actual, remark.expected) == (actual, expected)


def test_a_sentence_states_values_of_the_call_before_them():
    body = "`f(1)` works as expected returning `1`. But `f(2)` gives `5` instead of `4`."
    assert [(block.text, block.remark) for block in reading_of(body).blocks] == [
        ("f(1)", Remark(Role.WORKING, "1", None)),
        ("f(2)", Remark(Role.FAILING, "5", "4")),
    ]


@pytest.mark.parametrize(
    "body",
    [
        "I expected `4`, but got `5`.",
        "Expected: 4\nActual: 5",
        "**Actual result:** 5\n**Expected result:** `4`",
        "It returns 5 instead of 4.",
        "It returns `5` instead of 4.",
        "## Expected\n4\n## Actual\n`5`",
    ],
)
def test_prose_states_values_of_earlier_code(body):
    values = {(block.form, block.role, block.text) for block in reading_of(body).blocks}
    assert values == {("value", Role.EXPECTED, "4"), ("value", Role.FAILING, "5")}


@pytest.mark.parametrize(
    "body",
    [
        "`f(1)` should accept `None`.",
        "`f(1)` should work in 3.2.",
        "I ran it on the actual `2.0` release.",
        "From the registry I get `2.0.1`.",
        "`f(1)` with `[]` instead of `None`",
    ],
)
def test_not_every_value_in_a_sentence_is_a_result(body):
    blocks = reading_of(body).blocks
    assert [(b.form, b.remark.expected) for b in blocks] == [("inline", None)] * len(blocks)


@pytest.mark.parametrize(
    ("words", "kind"),
    [
        ("This should raise a `ValueError`.", "ValueError"),
        ("I expected it to throw.", ""),
        ("A KeyError must be raised", "KeyError"),
        ("It should not raise.", None),
        ("It should raise, or else return None.", None),
    ],
)
def test_a_report_may_wish_for_an_error(words, kind):
    assert wanted_error(words) == kind


def test_a_call_needs_no_backticks():
    [block] = reading_of("For me shop.total([1, 2]) returns 2, but it should be 3.").blocks
    assert (block.text, block.remark) == ("shop.total([1, 2])", Remark(Role.FAILING, "2", "3"))


@pytest.mark.parametrize(
    "trace",
    [
        'Traceback (most recent call last):\n  File "a.py", line 1, in outer\n    inner()\n'
        '  File "b.py", line 2, in inner\n    raise KeyError(x)\nshop.errors.Missing: no tea',
        "Missing    Traceback (most recent call last)\nFile a.py:1, in outer()\n----> 1 inner()\n"
        "File b.py:2, in Basket.inner(self)\n----> 2 raise x\n\nMissing: no tea",
        "a.py in outer()\n----> 1 inner()\nb.py in inner(self)\n----> 2 raise x\nMissing: no tea",
        "a.py:1: in outer\n    inner()\nb.py:2: in inner\n    raise x\nE   Missing: no tea",
    ],
)
def test_python_tracebacks_are_read_outermost_first(trace):
    frames = (QuotedFrame("a.py", 1, "outer"), QuotedFrame("b.py", 2, "inner"))
    assert reading_of(f"```\n{trace}\n```").errors == (ReportedError("Missing", "no tea", frames),)


def test_node_stacks_are_read_outermost_first():
    body = "```\nTypeError: no tea\n    at Basket.add (/a/b.js:2:9)\n    at file:///a/a.js:1:3\n```"
    frames = (QuotedFrame("/a/a.js", 1, ""), QuotedFrame("/a/b.js", 2, "Basket.add"))
    assert reading_of(body).errors == (ReportedError("TypeError", "no tea", frames),)


@pytest.mark.parametrize(
    ("body", "errors"),
    [
        ("It raises `KeyError: 'tea'` every time.", [("KeyError", "'tea'")]),
        (
            "TypeError: Cannot read property 'a' of null",
            [("TypeError", "Cannot read properties of null (reading 'a')")],
        ),
        ("It raises IndexError but should raise a `ValueError`.", [("IndexError", "")]),
        ("A `ValueError` should be raised.", []),
        ("## Expected\nSome ValueError, I think.", []),
        ("## Expected\n```\nValueError: no tea\n```", []),
        ("```\ntry: f()\nexcept KeyError: pass\nwith raises(OSError): g()\n```", []),
        (
            "```\nKeyError: 1\n\nDuring handling of the above exception, another exception "
            "occurred:\n\nTypeError: 2\n```",
            [("TypeError", "2")],
        ),
    ],
)
def test_only_errors_that_the_reporter_suffered_are_reported(body, errors):
    assert [(error.kind, error.message) for error in reading_of(body).errors] == errors


@pytest.mark.parametrize(
    ("body", "versions"),
    [
        ("Python 3.11.2, tea-shop 1.4.0, Ubuntu 22.04", ["1.4.0"]),
        ("### tea_shop version\n\n2.0.0rc1\n\n### Python version\n\n3.9.1", ["2.0.0rc1"]),
        ("### Version\n```\nv1.4\n```\nNode version: 20.1.0", ["1.4"]),
        ("### What version of tea-shop are you using?\n\nDesktop 1.0.6", ["1.0.6"]),
        ("This works with 1.3.1, but not with 1.4.", ["1.4"]),
        ("It does not happen with 1.3.1.", []),
        ("After upgrading from 1.3 to 1.4 it broke.", ["1.4"]),
        ("tea-shop 1.3 works. It fails in 1.4.", ["1.4"]),
        ("numpy==1.26.0\ntea-shop==1.4.0\ntea-shop-extras==0.2", ["1.4.0"]),
        ("I get total(1.5) = 2.25 on Python 3.12", []),
    ],
)
@pytest.mark.parametrize("name", ["tea-shop", "tea_shop"])
def test_versions_are_those_of_the_project_with_the_bug(body, versions, name):
    assert reading_of(body).versions([name]) == versions


def test_tests_are_named_in_each_runners_way():
    body = "tests/test_a.py::TestA::test_one\ntest_two (tests.test_b.B)\n`a.test.js > A > adds up`"
    assert reading_of(body).tests == (
        NamedTest("tests/test_a.py", "test_one"),
        NamedTest("tests.test_b.B", "test_two"),
        NamedTest("a.test.js", "adds up"),
    )


@pytest.mark.parametrize(
    ("text", "visible"),
    [
        ("a<!-- b -->c", "ac"),
        ("a\n<!--\n```\nb\n```\n-->\nc", "a\n\nc"),
        ("a <!-- never closed\nb", "a "),
        ("`<!-- a -->` b", "`<!-- a -->` b"),
        ("```\n<!-- a -->\n```", "```\n<!-- a -->\n```"),
        ("a<!\u200b-- b -->\u202ec\U000e0041", "ac"),
        ("[1;31mKeyError[0m: a", "KeyError: a"),
        ("rate(x[5m]), '\\x1b[0m'", "rate(x[5m]), '\\x1b[0m'"),
        ("f('a\xa0b')", "f('a\xa0b')"),
        ("[//]: # (b)\na", "a"),
    ],
)
def test_what_a_reader_cannot_see_is_removed(text, visible):
    assert visible_text(text) == visible


def test_only_the_author_and_maintainers_are_read():
    comments = [
        Comment(body=f"```\n{role}()\n```", role=role) for role in ("author", "other", "maintainer")
    ]
    reading = reading_of("<!--\n```\nhidden()\n```\n-->", comments=comments)
    assert [block.text for block in reading.blocks] == ["author()", "maintainer()"]


def test_each_cut_is_told():
    comments = [Comment(body="`f()`", role="author")] * (MAX_COMMENTS + 1)
    reading = reading_of("`g()`\n" + "a" * MAX_TEXT + " KeyError", comments=comments)
    assert reading.errors == ()
    assert reading.cut == (
        "Only the first 262,144 characters of the body were read.",
        "Only the first 500 of 501 comments by the author and maintainers were read.",
        "Only the first 500 pieces of quoted code were read.",
    )


PIECES = st.sampled_from(
    [
        *("```", "~~~", "`", "\n", "\n\n", "\r\n", "    ", "> ", ">>> ", "... ", "$ ", "In [1]: "),
        *("Out[1]: ", "<!--", "-->", "<pre>", "</pre>", "f(", ")", "x = 1", "# ", "expected "),
        *("got ", "KeyError", ": ", '  File "a.py", line 1, in f', "    at f (a.js:1:1)", "1.2.3"),
        *("\u200b", "\ufeff", "“", "'''", "## Actual", "a.py::test_a", "Traceback (most recent "),
    ]
)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(PIECES | st.text(max_size=3), max_size=40).map("".join))
def test_any_text_can_be_read_and_line_endings_make_no_difference(body):
    reading = reading_of(body)
    assert all(block.text.strip() for block in reading.blocks)
    assert all(version in reading.text for version in reading.versions(["x"]))
    assert "\u200b" not in reading.text
    plain = body.replace("\r", "")
    assert reading_of(plain.replace("\n", "\r\n")).blocks == reading_of(plain).blocks


ATTACHED = "https://github.com/user-attachments/assets/0a1b-2c3d"


@pytest.mark.parametrize(
    ("body", "count"),
    [
        (f"![Image]({ATTACHED})", 1),
        (f"[![a](https://example.com/a)]({ATTACHED}) and ![b][2]", 2),
        (f'<img width="400" alt="Image"\nsrc="{ATTACHED}" />', 1),
        (f"See {ATTACHED}.\n\n{ATTACHED}", 1),
        ("https://github.com/acme/shop/assets/12/0a1b-2c3d", 1),
        ("https://user-images.githubusercontent.com/1/2.png", 1),
        ("[This](https://example.com/a.PNG) and\nhttps://example.com/b.mp4", 2),
        ("Loading https://example.com/a.png fails, and so does `![a](b)`.", 0),
        ("```html\n<img src=a>\n```\n<!-- ![a](b) -->", 0),
    ],
)
def test_pictures_are_counted_unless_they_are_quoted_or_hidden(body, count):
    assert reading_of(body).pictures == count
