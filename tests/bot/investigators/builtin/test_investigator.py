"""Whole investigations of a small project, in the real sandbox."""

import textwrap
from dataclasses import replace

import pytest

from bot.config.options import RepositoryConfig
from bot.investigators.builtin import BuiltinInvestigator, goals, quoted_commands
from bot.investigators.builtin.python import command_writer, probe
from bot.investigators.protocol import Brief
from bot.issue.reading import read
from bot.issue.snapshot import Comment, IssueSnapshot
from bot.verify.signature import shows
from bot.workspace.languages.protocol import TestRequest
from tests.support.repos import pyproject

PACKAGE = "src/shop/__init__.py"
SHOP = """
    import os
    import subprocess
    import sys
    from os import system as launch

    run_text = eval


    class Basket:
        def __init__(self):
            self.items = []

        def add(self, price):
            self.items.append(price)

        def total(self):
            return sum(self.items[1:])

        def __repr__(self):
            return f"Basket({self.items[0]}, ...)"


    class Item:
        def __init__(self, name):
            self.name = name


    def initials(name: str):
        return "".join(word[0] for word in name.split(" "))


    def label(item):
        return {"tea": "Tea"}[item.name]


    def discount(percent):
        if percent > 100:
            raise ValueError("percent is too large")
        return percent / 100


    def change(amount):
        coins = 0
        while amount != 0:
            amount, coins = amount - 2, coins + 1
        return coins


    def first_price(path):
        with open(path) as file:
            return int(file.readline())


    def formula(text):
        return eval(text) if isinstance(text, str) else text


    def helper():
        return subprocess


    def serve():
        import socket

        return socket.create_server(("127.0.0.1", 0))


    def main():
        if sys.argv[1] == "--help":
            return print("usage: shop initials|shout FILE")
        with open(sys.argv[2]) as file:
            text = file.read().strip()
        if sys.argv[1] == "check":
            print(f"{sys.argv[2]}:1: not a price" * (not text.isdigit()))
            return print("checked by process", os.getpid())
        print(initials(text) if sys.argv[1] == "initials" else text.upper()[:-1])
"""
FILES = {
    "pyproject.toml": pyproject("shop", '[project.scripts]\nshop = "shop:main"'),
    PACKAGE: SHOP,
    "README.md": '>>> from shop import Item\n>>> cake = Item("cake")\n',
    "tests/test_shop.py": """
        from shop import Basket, discount, initials


        def test_discount():
            assert discount(50) == 0.5


        def test_initials_of_nobody():
            assert initials("") == ""
    """,
}
FIXES = {
    'name.split(" ")': "name.split()",
    "self.items[1:]": "self.items",
    "self.items[0]": "self.items[:1]",
    "amount != 0": "amount > 0",
    "int(file": "float(file",
    "text.isdigit()": "text[0].isdigit()",
    "upper()[:-1]": "upper()",
    'return {"tea": "Tea"}[item.name]': "raise ValueError('unknown item')",
}
INDEX_ERROR = "IndexError: string index out of range"


@pytest.fixture(scope="module")
def bench(make_bench):
    return make_bench(FILES)


@pytest.fixture
def investigate(bench):
    def investigate(body, title="A bug", comments=(), **config):
        issue = IssueSnapshot(title=title, body=textwrap.dedent(body), comments=comments)
        brief = Brief(issue, read(issue), bench, RepositoryConfig(**config))
        return BuiltinInvestigator().investigate(brief)

    return investigate


@pytest.fixture
def proven(bench):
    """The first candidate's test, once it has failed as claimed and passed on fixed code."""

    def proven(investigation):
        candidate = investigation.candidates[0]
        assert candidate.deliberate is None
        run = bench.run_tests(TestRequest(candidate.path, candidate.files, candidate.only))
        assert run.case(candidate.control).outcome == "passed"
        for check in candidate.checks:
            assert shows(run.case(check.test).failure, check.symptom)
            assert PACKAGE in run.case(check.test).lines
        assert set(outcomes(bench, candidate, fixed_source())) == {"passed"}
        return candidate.files.get(candidate.path)

    return proven


def fixed_source():
    source = textwrap.dedent(SHOP)
    for old, new in FIXES.items():
        source = source.replace(old, new)
    return source


def outcomes(bench, candidate, source):
    files = {**candidate.files, PACKAGE: source}
    return [
        c.outcome for c in bench.run_tests(TestRequest(candidate.path, files, candidate.only)).cases
    ]


def fenced(code):
    return f"```\n{textwrap.dedent(code).strip()}\n```\n"


def test_a_crash_is_minimised_and_the_working_example_is_its_control(investigate, proven, bench):
    found = investigate(
        "This works:\n"
        + fenced("initials('Ada Lovelace')")
        + "This doesn't:\n"
        + fenced("basket = shop.Basket()\nbasket.add(1)\nname = 'Ada  King'\nprint(initials(name))")
        + fenced(INDEX_ERROR)
    )
    assert proven(found).endswith(
        '@fails_only_with("IndexError", "string index out of range")\n'
        "def test_initials_does_not_raise_index_error():\n"
        '    name = "Ada  King"\n'
        "    initials(name)\n\n\n"
        "def test_initials_works_on_other_input():\n"
        '    initials("Ada Lovelace")\n'
    )
    [candidate] = found.candidates
    assert (found.questions, candidate.faithful, candidate.warnings) == ((), False, ())
    changed = textwrap.dedent(SHOP).replace("def initials(name", "def initials(other, name")
    assert outcomes(bench, candidate, changed)[0] == "skipped"


def test_a_free_name_is_built_as_the_docs_build_it_and_a_fix_may_raise(investigate, proven, bench):
    found = investigate("`label(item)` raises `KeyError: 'cake'`. Here `item = cake`.")
    assert '    cake = Item("cake")\n    item = cake\n    label(item)\n' in proven(found)
    [candidate] = found.candidates
    assert "`cake`" in candidate.caveats[0]
    strict = replace(candidate, files=candidate.strict_files)
    assert outcomes(bench, strict, fixed_source())[0] == "failed"


def test_an_error_in_showing_the_value_counts(investigate, proven):
    found = investigate(">>> shop.Basket()\nIndexError: list index out of range")
    assert "    repr(shop.Basket())\n" in proven(found)


def test_a_stated_value_is_asserted_and_code_may_come_in_a_later_comment(investigate, proven):
    later = fenced("basket.add(3)\nprint(basket.total())  # expected 3, got 0")
    found = investigate(
        fenced("from shop import *\nbasket = Basket()"),
        comments=[Comment(body=later, role="author")],
    )
    assert "    basket.add(3)\n    result = basket.total()\n    assert result == 3," in proven(
        found
    )
    assert found.candidates[0].reporters_word


def test_a_session_is_wrong_only_while_all_of_its_outputs_stay(investigate, proven):
    session = ">>> b = shop.Basket()\n>>> b.total()\n0\n>>> b.add(2)\n>>> b.total()\n{}"
    assert 'wrong_results = ["0", "0"]' in proven(investigate(session.format(0), "Wrong total"))
    # The first output is as shown, and always will be. That must not count for anything.
    changed = investigate(session.format(7), "Wrong total").candidates[0]
    assert 'wrong_results = ["0", "7"]' in changed.files[changed.path]
    assert not changed.faithful


def test_what_a_script_prints_is_held_against_the_output_block(investigate, proven):
    code = "b = Basket()\nprint('sum', b.total())\n"
    code += "for p in (1, 2):\n    b.add(p)\n    print(b.total())"
    found = investigate(fenced(code) + "Output:\n" + fenced("sum 0\n0\n2"), "total is wrong")
    assert 'wrong_results = ["sum 0", "0\\n2"]' in proven(found)


def test_the_reporters_own_assertion_is_kept(investigate, proven):
    code = "def test_it():\n    b = Basket()\n    b.add(2)\n    assert b.total() == 2"
    assert "    b.add(2)\n    assert b.total() == 2\n" in proven(investigate(fenced(code)))


@pytest.fixture
def _impatient(monkeypatch):
    for module in (goals, probe, quoted_commands, command_writer):
        monkeypatch.setattr(module, "STEP_SECONDS", 2)


@pytest.mark.usefixtures("_impatient")
def test_a_hang_fails_by_itself(investigate, proven):
    assert "@finishes_within(2)" in proven(investigate("`shop.change(3)` hangs."))


def test_a_quoted_file_becomes_a_fixture(investigate, proven):
    body = (
        "With `prices.txt`:\n" + fenced("1.5") + "\n`first_price('prices.txt')` raises ValueError"
    )
    assert '@in_temporary_folder({"prices.txt": "1.5\\n"})' in proven(investigate(body))


def test_a_near_input_is_tried_and_owned_up_to(investigate, proven):
    trace = f'  File "shop/__init__.py", line 9, in <genexpr>\n{INDEX_ERROR}'
    found = investigate(fenced(f">>> import shop\n>>> shop.initials('A B')\n{trace}"))
    assert 'shop.initials("A ")' in proven(found)
    assert "near" in found.candidates[0].caveats[0]
    assert not found.candidates[1].faithful


def test_a_complete_example_that_passes_is_faithful(investigate, bench):
    [candidate] = investigate(fenced("import shop\nshop.initials('A B')") + INDEX_ERROR).candidates
    assert candidate.faithful
    assert candidate.control == "test_the_project_imports"
    assert outcomes(bench, candidate, textwrap.dedent(SHOP)) == ["passed", "passed"]


@pytest.mark.parametrize(
    ("body", "evidence"),
    [
        ("`discount(150)` raises `ValueError: percent is too large`", "on purpose"),
        ("`initials(None)` raises AttributeError", "declares `name` as `str`"),
        ("`discount(50)` gives `0.5` instead of `50`", "`tests/test_shop.py` expects"),
    ],
)
def test_what_the_project_means_to_do_is_marked(investigate, body, evidence):
    assert evidence in investigate(body).candidates[0].deliberate


@pytest.mark.parametrize(
    "code",
    [
        "shop.discount(1)\nraise IndexError('string index out of range')",
        "shop.initials('A')[5]",
        "class Name(str):\n    def split(self, on):\n        return ''[0]\nshop.initials(Name())",
        "shop.label(shop.Item('cake'))",
    ],
)
def test_an_error_that_is_not_the_projects_or_not_the_reported_one_is_no_bug(investigate, code):
    found = investigate(fenced(f"import shop\n{code}") + INDEX_ERROR)
    assert found.candidates == ()
    assert found.tried


def test_what_is_missing_is_asked_for(investigate):
    found = investigate(fenced("shop.initials(customer.name)") + INDEX_ERROR)
    assert found.candidates == ()
    assert found.questions == ("Could you add the lines that define `customer`?",)


def test_a_report_without_code_is_asked_for_some(investigate):
    [question] = investigate(f"I get {INDEX_ERROR} now and then.").questions
    assert "code" in question and "`IndexError`" in question


def test_quoted_calls_can_be_turned_off(investigate):
    found = investigate(f"`shop.initials('')` raises {INDEX_ERROR}", quoted_calls=False)
    assert (found.candidates, found.questions) == ((), ())


def test_no_route_to_a_process_an_evaluator_or_the_network_reaches_the_test(investigate):
    routes = [
        "import subprocess",
        "a = eval('1')",
        "b = shop.os.getcwd()",
        "c = shop.launch('true')",
        "d = shop.run_text('1')",
        "from shop import launch as harmless",
        "e = shop.helper().run(['true'])",
        "package = shop\nf = package.launch('true')",
        "g = list(map(package.run_text, ['1']))",
        "h = getattr(shop, 'la' + 'unch')('true')",
        "import operator\ni = operator.attrgetter('launch')(shop)",
        "import pytest\nj = pytest.importorskip('os')",
        "k = shop.formula('(lambda: 1)' + '()')",
        "def later():\n    shop.launch('true')",
        "def much_later(thing):\n    thing.system('true')",
        "m = shop.serve()",
        "n = shop.first_price('/work/repo/README.md')",
    ]
    # Were any route open, its value would be a source of the failing call, and be kept.
    uses = [f"shop.initials(str({name})[:0])" for name in [*"abcdefghijkmn", "later", "much_later"]]
    found = investigate(fenced("\n".join(["import shop", *routes, *uses])) + INDEX_ERROR)
    assert found.candidates == ()
    assert "A quoted statement was left out, since it uses `subprocess`." in found.tried


def test_what_the_bug_cuts_short_does_not_reach_the_test_either(investigate, proven):
    code = "import shop\neval = unknown\n[shop.initials(''), eval('1'), shop.formula('1')]"
    test = proven(investigate(fenced(code) + INDEX_ERROR))
    assert '    shop.initials("")\n' in test
    assert "eval" not in test
    assert "formula" not in test


def test_text_for_an_evaluator_is_read_as_a_plan_instead(investigate, proven):
    found = investigate(fenced("item = formula('Item(1)')\nlabel(item)") + "KeyError: 1")
    assert "item = formula(Item(1))" in proven(found)
    assert found.candidates[0].warnings == ()


def test_an_evaluator_that_is_the_reported_api_comes_with_a_warning(investigate):
    found = investigate("`formula('2 ^ 3')` gives `1` instead of `8`", "formula gets powers wrong")
    [warning] = found.candidates[0].warnings
    assert warning.startswith('`formula("2 ^ 3")` evaluates text as code')


def test_a_command_that_crashes(investigate, proven):
    session = f'$ echo "Ada  King" > name.txt\n$ shop initials name.txt\n{INDEX_ERROR}'
    test = proven(investigate(fenced(session)))
    assert 'run(["shop", "initials", "name.txt"], files={"name.txt": "Ada  King\\n"})' in test


def test_a_command_with_the_wrong_output_and_an_unnamed_input(investigate, proven):
    body = "Given\n" + fenced("more tea") + "`shop shout`\n## Actual\n" + fenced("MORE TE")
    assert 'wrong_output = "MORE TE\\n"' in proven(investigate(body, "A letter is missing"))


def test_a_checkers_false_positive(investigate, proven):
    output = fenced("a.txt:1: not a price\nchecked by process 123456")
    body = fenced("1.5") + "### Command\n" + fenced("shop check a.txt") + "### Output\n" + output
    assert 'complaints = ["a.txt:1: not a price"]' in proven(investigate(body, "False positive"))


def test_a_named_test_is_run_as_it_is(investigate, proven):
    found = investigate("tests/test_shop.py::test_initials_of_nobody is flaky: IndexError")
    assert proven(found) is None
    [candidate] = found.candidates
    assert candidate.intermittent
    assert candidate.only == ("test_initials_of_nobody", "test_discount")
