import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.investigators.builtin.python.source import read_literal, read_source


def texts(source):
    return [None if s.omission else s.text for s in read_source(source, "")]


def assert_same_program(source):
    [written] = texts(source)
    assert ast.dump(ast.parse(written, feature_version=(3, 8))) == ast.dump(ast.parse(source))


@pytest.mark.parametrize(
    "source",
    [
        "x = -(1 + 2) ** -3 * (4 - (5 - 6)) / (a if b else c)",
        "x = (not a) == (b < c) < d",
        "x = (1).real, (1,), (), {}, {1}, {**a, 'b': [*c]}, 1e999, 2j, b'\\x00', ...",
        "x = a[1:2, ::3], a[:], a[(1,)], a[1:2,]",
        "x = [i for i, j in (a or b) if (lambda: c)()], {k: v for k in a}",
        "x = f'{a!r:>8} {{}} \"', '\"', \"'\", '\\n\\\\'",
        "x = f(a, *b, c=lambda d, *e, g=1, **h: d, **i)",
        "a, b = c.d = 1, 2",
        "x: int = " + repr(["a long item"] * 12),
        "x = " + repr("a long line of text\n" * 8),
        "@d(1)\nasync def f(a, /, b: int = 1, *, c) -> None:\n    await g((yield a))\n    return",
        "class A(B, metaclass=C):\n    x: int\n    def f(self):\n        raise E(1)",
        "for a, b in c:\n    if a:\n        break\n    else:\n        del b[0]",
        "with a as b, c:\n    b.c += 1",
        "while (a := f()):\n    try:\n        g()\n    except E as e:\n        h(e)",
        "from __future__ import annotations",
    ],
)
def test_what_is_written_means_what_was_quoted(source):
    assert_same_program(source)


OPERATORS = st.sampled_from(["+", "-", "*", "**", "//", "|", "<<", "<", "in", "and", "or"])
EXPRESSIONS = st.recursive(
    st.sampled_from(["a", "1", "2.5", "None"]) | st.text(max_size=4).map(repr),
    lambda inner: (
        st.builds("({} {} {})".format, inner, OPERATORS, inner)
        | st.builds("({}{})".format, st.sampled_from(["-", "not ", "lambda: "]), inner)
        | st.builds("({} if {} else {})".format, inner, inner, inner)
        | st.builds("({}).b({}, k={})".format, inner, inner, inner)
        | st.builds("({})[{}]".format, inner, inner)
        | st.builds("{{{}: [{}]}}".format, inner, inner)
    ),
)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(EXPRESSIONS)
def test_any_expression_keeps_its_meaning(expression):
    assert_same_program(f"x = {expression}")


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    st.lists(st.sampled_from([*"()[]'\"\n\t\\#:=,.x1é\0", "def f", "print ", "if x"])).map("".join)
)
def test_any_text_gives_valid_statements_or_none(source):
    for text in filter(None, texts(source)):
        assert len(ast.parse(text).body) == 1


@pytest.mark.parametrize(
    "source",
    [
        "x = ().__class__.__base__.__subclasses__()",
        "x = f.__globals__",
        "x = f.__ｇlobals__",
        "x = getattr(f, '__globals__')",
        "x = (i for i in a).gi_frame.f_builtins",
        "from shop import __builtins__",
        "from shop.__main__ import run",
        "def f():\n    from shop import __builtins__",
        "def f():\n    global g",
        "match f:\n    case A(__globals__=g): pass",
        "x = f'{g.__globals__}'",
        "return 1",
        "raise KeyError('tea')",
        "x = " + "-" * 100 + "1",
    ],
)
def test_what_a_plan_may_not_hold_is_left_out(source):
    assert texts(source) == [None]


def test_comments_and_messages_do_not_reach_the_test():
    assert texts("assert f(1), 'ask @everyone'  # and this") == ["assert f(1)"]


def test_an_import_inside_a_function_comes_out_to_be_vetted():
    assert texts("def f():\n    import a, b") == ["import a", "import b", "def f():\n    pass"]


def test_a_module_cannot_take_the_name_of_its_package():
    assert texts("import a.b as a") == ["import a.b"]


def test_a_decorated_main_is_a_definition_and_is_called():
    assert texts("@app\ndef main():\n    f()\nmain()") == ["@app\ndef main():\n    f()", "main()"]


def test_damaged_code_is_read_as_far_as_it_goes():
    source = "%time\nx = f(“tea”)\nprint x\nthis is no code\ny = '''\na b\n'''"
    assert texts(source) == ['x = f("tea")', "x", None, 'y = "\\na b\\n"']


def test_wrappers_that_only_run_the_example_are_taken_off():
    source = "def main():\n    try:\n        f(1)\n    except E:\n        pass\n"
    assert texts(source + "if __name__ == '__main__':\n    main()") == ["f(1)"]


def test_a_quoted_test_case_becomes_plain_assertions():
    source = "class T(TestCase):\n  def test_a(self):\n    self.assertEqual(f(1), 2)\n"
    source += "    self.assertFalse(g())"
    assert texts(source) == ["assert f(1) == 2", "assert not g()"]


def test_comments_go_to_the_statement_that_they_are_about():
    source = "# works\nf(1)\n# => 1\n# fails\nf(2)  # here\n# expected 2"
    found = [(s.lead, s.comment) for s in read_source(source, "")]
    assert found == [("works", "=> 1"), ("fails", "here\nexpected 2")]


@pytest.mark.parametrize(
    ("text", "literal"),
    [
        ('[ "a",1 ]', "['a', 1]"),
        ("“a”", "'a'"),
        ("[1, ...]", None),
        ("f(1)", None),
        ("1e999", None),
    ],
)
def test_literals(text, literal):
    assert read_literal(text) == literal
