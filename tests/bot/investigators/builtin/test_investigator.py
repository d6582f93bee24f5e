"""Whole investigations of a small project, in the real sandbox."""

import textwrap

import pytest

from bot.config.options import RepositoryConfig
from bot.investigators.builtin import BuiltinInvestigator, language
from bot.investigators.protocol import Brief
from bot.issue.conditions import read_conditions
from bot.issue.reading import read
from bot.issue.snapshot import Comment, IssueSnapshot
from bot.verify.candidate import Argument, Symptom
from bot.verify.signature import shows
from bot.workspace.languages.protocol import TestRequest
from tests.support.repos import pyproject

pytestmark = pytest.mark.usefixtures("each_run_once")

PACKAGE = "src/shop/__init__.py"
SHOP = """
    import os
    import subprocess
    import sys
    import time
    import typing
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


    class OutOfStock(Exception):
        pass


    def take(count):
        if count >= 3:
            raise OutOfStock("only 3 are left")


    def cheapest(prices):
        prices.sort()
        return min(prices)


    def price(amount):
        return f"{int(amount)} euros"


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


    def hour(stamp):
        return time.localtime(stamp).tm_hour


    def dearest(prices: "typing.Sequence[float] | None", rate: float = 1, note: str = None):
        return sorted(prices)[0]


    def kind_of(model, name):
        hints = typing.get_type_hints(model)
        return hints[name].__name__


    def stock():
        import sqlite3

        return sqlite3.connect(":memory:").execute("select * from stock")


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
    'return {"tea": "Tea"}[item.name]': "return item.name",
    "percent > 100": "not 0 <= percent <= 100",
    "prices.sort()": "pass",
    "count >= 3": "count > 3",
    "{int(amount)}": "{amount}",
    "time.localtime": "time.gmtime",
    "sorted(prices)[0]": "max(prices)",
    "hints[name].__name__": "str(hints[name])",
}
INDEX_ERROR = "IndexError: string index out of range"


@pytest.fixture(scope="module")
def bench(make_bench):
    return make_bench(FILES)


@pytest.fixture
def investigate(bench):
    def investigate(body, title="A bug", comments=(), **config):
        issue = IssueSnapshot(title=title, body=textwrap.dedent(body), comments=comments)
        reading = read(issue)
        brief = Brief(issue, reading, bench, RepositoryConfig(**config), read_conditions(reading))
        return BuiltinInvestigator().investigate(brief)

    return investigate


@pytest.fixture
def proven(bench):
    """The first candidate's test, once it has failed as claimed and passed on fixed code."""

    def proven(investigation):
        candidate = investigation.candidates[0]
        run = bench.run_tests(TestRequest(candidate.path, candidate.files, candidate.only))
        control = run
        for path in candidate.control_file:
            control = bench.run_tests(TestRequest(path, candidate.control_file))
        assert control.case(candidate.control).outcome == "passed"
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


def test_a_crash_is_minimised_and_the_working_example_is_its_control(investigate, proven):
    found = investigate(
        "This works:\n"
        + fenced("initials('Ada Lovelace')")
        + "This doesn't:\n"
        + fenced("basket = shop.Basket()\nbasket.add(1)\nname = 'Ada  King'\nprint(initials(name))")
        + fenced(INDEX_ERROR)
    )
    assert proven(found).endswith(
        "from shop import initials\n\n\n"
        "def test_initials_does_not_raise_index_error():\n"
        '    name = "Ada  King"\n'
        "    initials(name)\n"
    )
    [candidate] = found.candidates
    assert (found.questions, candidate.faithful, candidate.warnings) == ((), False, ())
    [control] = candidate.control_file.values()
    assert control.endswith('    initials("Ada Lovelace")\n')


def test_a_free_name_is_built_as_the_docs_build_it(investigate, proven):
    found = investigate("`label(item)` raises `KeyError: 'cake'`. Here `item = cake`.")
    assert '    cake = Item("cake")\n    item = cake\n    label(item)\n' in proven(found)
    [candidate] = found.candidates
    assert "`cake`" in candidate.caveats[0]


def test_an_error_in_showing_the_value_counts(investigate, proven):
    found = investigate(">>> shop.Basket()\nIndexError: list index out of range")
    assert "    repr(shop.Basket())\n" in proven(found)


def test_a_stated_value_is_asserted_and_code_may_come_in_a_later_comment(investigate, proven):
    later = fenced("basket.add(3)\nprint(basket.total())  # expected 3, got 0")
    found = investigate(
        fenced("from shop import *\nbasket = Basket()"),
        comments=[Comment(body=later, role="author")],
    )
    assert proven(found).endswith("    basket.add(3)\n    assert basket.total() == 3\n")
    [check] = found.candidates[0].checks
    assert (check.expected, check.actual, check.calls[-1].name) == ("3", "0", "total")


def test_a_session_is_wrong_only_while_all_of_its_outputs_stay(investigate, proven):
    session = ">>> b = shop.Basket()\n>>> b.total()\n0\n>>> b.add(2)\n>>> b.total()\n{}"
    assert "[result1, b.total()] != [0, 0]" in proven(investigate(session.format(0), "Wrong total"))
    # The first output is as shown, and always will be. That must not count for anything.
    changed = investigate(session.format(7), "Wrong total").candidates[0]
    assert "!= [0, 7]" in changed.files[changed.path]
    assert not changed.faithful


def test_what_a_script_prints_is_held_against_the_output_block(investigate, proven):
    code = "b = Basket()\nprint('sum', b.total())\n"
    code += "for p in (1, 2):\n    b.add(p)\n    print(b.total())"
    found = investigate(fenced(code) + "Output:\n" + fenced("sum 0\n0\n2"), "total is wrong")
    assert '!= ["sum 0", "0\\n2"]' in proven(found)


@pytest.mark.parametrize("last", ["shop.label(item)", "shop.label(os.getlogin())"])
def test_outputs_are_background_to_a_later_step_that_did_not_run(investigate, last):
    session = f">>> shop.discount(50)\n0.5\n>>> name = {last}\n>>> name\n'tea'"
    assert investigate(fenced(session), "The name is wrong").candidates == ()


def test_the_outputs_before_the_call_in_the_title_are_background(investigate, proven):
    session = ">>> b = shop.Basket()\n>>> b.total()\n0\n>>> shop.dearest([1, 2])\n1"
    test = proven(investigate(fenced(session), "Wrong dearest price of a Basket"))
    assert test.endswith("    assert shop.dearest([1, 2]) != 1\n")


PRINTS = fenced("print('prices')\nfor n in (1, 2):\n    print(price(n))\nprint(price(1.5))")
PRINTED = "prices\n1 euros\n2 euros\n"


@pytest.mark.parametrize(
    "body",
    [
        f"{PRINTS}Output:\n{fenced(PRINTED + '1 euros')}Expected:\n{fenced(PRINTED + '1.5 euros')}",
        f"{PRINTS}Output:\n"
        + fenced(f"running\n{PRINTED}1 euros  # wrong, should be 1.5 euros\ndone"),
        fenced('print(price(1))\n=> 1 euros\nprint(price(1.5))\n=> 1 euros # expected "1.5 euros"'),
    ],
)
def test_only_the_wrong_line_of_a_scripts_output_is_checked(investigate, proven, body):
    test = proven(investigate(body))
    assert test.endswith('    assert price(1.5) == "1.5 euros"\n')
    assert test.count("assert") == 1


@pytest.mark.parametrize(
    "body",
    [
        fenced(">>> # Three are there, but this raises an out of stock error\n>>> take(3)"),
        f"This should not raise out of stock:\n{fenced('take(3)')}",
    ],
)
def test_the_projects_own_error_may_be_named_in_plain_words(investigate, proven, body):
    found = investigate(body)
    assert proven(found).endswith("    take(3)\n")
    assert found.candidates[0].checks[0].symptom == Symptom("OutOfStock", "only 3 are left")


@pytest.mark.parametrize("claim", ["assert p == [2, 1]", "print(p)  # expected [2, 1]"])
def test_a_claim_may_be_about_an_argument_that_the_call_changed(investigate, proven, claim):
    test = proven(investigate(fenced(f"p = [2, 1]\ncheapest(p)\n{claim}")))
    assert test.endswith("    cheapest(p)\n    assert p == [2, 1]\n")


def test_the_reporters_own_assertion_is_kept(investigate, proven):
    code = "def test_it():\n    b = Basket()\n    b.add(2)\n    assert b.total() == 2"
    assert "    b.add(2)\n    assert b.total() == 2\n" in proven(investigate(fenced(code)))


@pytest.fixture
def _impatient(monkeypatch):
    monkeypatch.setattr(language, "STEP_SECONDS", 1)


@pytest.mark.usefixtures("_impatient")
def test_a_hang_fails_by_itself(investigate, proven):
    assert "@finishes_within(1)" in proven(investigate("`shop.change(3)` hangs."))


def test_a_quoted_file_becomes_a_fixture(investigate, proven):
    body = (
        "With `prices.txt`:\n" + fenced("1.5") + "\n`first_price('prices.txt')` raises ValueError"
    )
    assert '@in_temporary_folder({"prices.txt": "1.5\\n"})' in proven(investigate(body))


def test_a_plan_that_may_open_a_file_runs_in_a_folder_of_its_own(investigate, proven):
    code = "def name(keep):\n    if keep:\n        open('README.md', 'w')\n    return ''\n"
    test = proven(investigate(fenced(code + "initials(name(False))") + INDEX_ERROR))
    assert test.index("@in_temporary_folder({})") < test.index("    def name(keep)")


def test_an_error_that_is_wanted_is_asserted(investigate, proven):
    test = proven(investigate("`discount(-5)` should raise a ValueError."))
    assert test.endswith("    with pytest.raises(ValueError):\n        discount(-5)\n")


def test_a_project_with_its_own_test_command_is_investigated_too(make_bench):
    command = "toolchain:\n  test: sh check.sh $TEST_FILE\n  junit: results.xml\n"
    script = 'python -m pytest --junitxml=results.xml "$1"'
    bench = make_bench(FILES | {".github/verdict.yml": command, "check.sh": script})
    issue = IssueSnapshot(title="A bug", body=f"`initials('')` raises {INDEX_ERROR}")
    brief = Brief(issue, read(issue), bench, RepositoryConfig())
    [candidate] = BuiltinInvestigator().investigate(brief).candidates
    [check] = candidate.checks
    case = bench.run_tests(TestRequest(candidate.path, candidate.files)).case(check.test)
    assert shows(case.failure, check.symptom)


def test_a_near_input_is_tried_and_owned_up_to(investigate, proven):
    trace = f'  File "shop/__init__.py", line 9, in <genexpr>\n{INDEX_ERROR}'
    found = investigate(fenced(f">>> import shop\n>>> shop.initials('A B')\n{trace}"))
    assert 'shop.initials("A ")' in proven(found)
    assert "near" in found.candidates[0].caveats[0]
    assert not found.candidates[1].faithful


def test_a_complete_example_that_passes_is_faithful(investigate, bench):
    [candidate] = investigate(fenced("import shop\nshop.initials('A B')") + INDEX_ERROR).candidates
    assert candidate.faithful
    assert outcomes(bench, candidate, textwrap.dedent(SHOP)) == ["passed"]


def test_the_reported_steps_are_proposed_on_code_that_fails_another_way(investigate):
    found = investigate(fenced("import shop\nshop.label(shop.Item('cake'))") + INDEX_ERROR)
    assert found.candidates[0].checks[0].symptom == Symptom("IndexError", INDEX_ERROR[12:])


def test_a_crash_test_asserts_the_value_that_the_report_wants(investigate, proven):
    found = investigate(fenced("initials('A  B')") + f"{INDEX_ERROR}\n\nIt should return `'AB'`.")
    assert proven(found).endswith('    assert initials("A  B") == "AB"\n')


@pytest.mark.parametrize(
    ("call", "symptoms"),
    [
        ("initials('')", [Symptom("IndexError", "string index out of range", assumed=True)]),
        ("discount(150)", []),
        ("stock()", []),
        ("first_price('mine.txt')", []),
    ],
)
def test_only_an_accident_stands_for_an_error_that_is_not_named(investigate, call, symptoms):
    found = investigate(f"This crashes:\n{fenced(call)}")
    assert [candidate.checks[0].symptom for candidate in found.candidates] == symptoms


def test_the_arguments_are_held_against_their_annotations(investigate):
    found = investigate("`dearest({2: 1}, 1, note=None)` gives `2` instead of `1`.")
    [call] = found.candidates[0].checks[0].calls
    prices, rate, note = call.arguments
    assert (call.name, call.path) == ("dearest", PACKAGE)
    assert (prices.kinds[:2], prices.misfit) == (
        ("dict", "Mapping"),
        "typing.Sequence[float] | None",
    )
    assert (rate.misfit, note) == (None, Argument("note", ("NoneType", "Hashable"), "None"))


def test_a_whole_program_keeps_its_future_import_and_its_aliases(investigate, proven):
    code = """
        from __future__ import annotations
        from dataclasses import dataclass
        import shop

        @dataclass
        class Order:
            price: Price

        Price = int | float
        shop.kind_of(Order, "price")
    """
    test = proven(investigate(fenced(code) + "It raises AttributeError."))
    assert test.startswith("from __future__ import annotations\n")
    assert "\nPrice = int | float\n" in test


def test_a_file_is_run_from_a_command_line_in_two_releases(investigate, proven):
    file = "import shop\ndef show():\n    print('dearest:', shop.dearest([1, 2]))"
    run = '$ python -c "import till; till.show()"\ndearest: {}'
    body = f"Save as `till.py`:\n{fenced(file)}"
    body += f"In 1.9:\n{fenced(run.format(2))}In 1.10:\n{fenced(run.format(1))}"
    assert '== "dearest: 2"' in proven(investigate(body))


@pytest.mark.parametrize(
    "body",
    [
        fenced(
            "p = [1, 2]\nprint(max(p))  # 2\nprint(dearest(p))  # 1\n# Both should be the same."
        ),
        "`dearest([1, 2])` should be the same as `max([1, 2])`.",
    ],
)
def test_a_result_is_compared_with_a_reference(investigate, proven, body):
    found = investigate(body)
    assert "    expected = max(" in proven(found)
    assert found.candidates[0].checks[0].reference == "max([1, 2])"


def test_the_reporters_time_zone_is_set_by_the_test(investigate, proven):
    found = investigate("My time zone is Asia/Tokyo, and `hour(0)` gives `9` instead of `0`.")
    assert '@with_environment(TZ="Asia/Tokyo")' in proven(found)


@pytest.mark.parametrize(
    "code",
    [
        "shop.discount(1)\nraise IndexError('string index out of range')",
        "shop.initials('A')[5]",
        "class Name(str):\n    def split(self, on):\n        return ''[0]\nshop.initials(Name())",
    ],
)
def test_an_error_that_is_not_the_projects_is_no_bug(investigate, code):
    found = investigate(fenced(f"import shop\n{code}") + INDEX_ERROR)
    assert found.candidates == ()
    assert found.tried


def test_what_is_missing_is_asked_for(investigate):
    found = investigate(fenced("shop.initials(customer.name)") + INDEX_ERROR)
    assert found.candidates == ()
    assert found.questions == ("Could you add the lines that define `customer`?",)


def test_a_result_that_is_absent_is_asked_for(investigate):
    [question] = investigate(fenced("print(shop.discount(1))") + "That looks odd.").questions
    assert question.startswith("What exactly did you get")


def test_a_report_without_code_is_asked_for_some(investigate):
    [question] = investigate(f"I get {INDEX_ERROR} now and then.", "initials fails").questions
    assert "code" in question and "`IndexError`" in question


@pytest.mark.parametrize(
    "body",
    [
        "The search box does nothing when I type in it.",
        fenced("import os\nshop.initials(os.getlogin(), user)") + INDEX_ERROR,
        fenced("shop.discount(1)") + "I expected it to be rounded.\n## Expected\n0",
        fenced("print(shop.discount(1))") + "A serious error! Why do I get so little?",
        fenced("print(shop.discount(1))") + "Here is my screen.\n" + fenced("so little"),
        fenced("print(pretty(shop.discount(mine)))") + INDEX_ERROR,
    ],
)
def test_nothing_is_asked_that_is_there_or_would_not_help(investigate, body):
    assert investigate(body).questions == ()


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
        "o = open('/work/repo/README.md')",
        "p = open('/work' + '/repo/README.md')",
        "q = list(map(open, ['a.txt']))",
        "import sys\nr = sys.modules",
        "def s():\n    import os\n    return os",
        "t = mock.patch('os.sep')",
    ]
    # Were any route open, its value would be a source of the failing call, and be kept.
    uses = [
        f"shop.initials(str({name})[:0])"
        for name in [*"abcdefghijkmnopqrst", "later", "much_later"]
    ]
    found = investigate(fenced("\n".join(["import shop", *routes, *uses])) + INDEX_ERROR)
    assert found.candidates == ()
    assert "A quoted statement was left out, since it uses `subprocess`." in found.tried


def test_what_the_bug_cuts_short_does_not_reach_the_test_either(investigate, proven):
    code = "import shop\neval = unknown\n[shop.initials(''), eval('1'), shop.formula('1')]"
    test = proven(investigate(fenced(code) + INDEX_ERROR))
    assert '    shop.initials("")\n' in test
    assert "eval" not in test
    assert "formula" not in test


def test_set_up_that_evaluates_text_is_left_out(investigate):
    found = investigate(fenced("item = formula('Item(1)')\nlabel(item)") + "KeyError: 1")
    assert found.candidates == ()
    assert "A quoted statement was left out, since it evaluates text as code." in found.tried


def test_an_evaluator_that_is_the_reported_api_comes_with_a_warning(investigate):
    found = investigate("`formula('2 ^ 3')` gives `1` instead of `8`", "formula gets powers wrong")
    [warning] = found.candidates[0].warnings
    assert warning.startswith('`formula("2 ^ 3")` evaluates text as code')


def test_a_command_that_crashes(investigate, proven):
    session = f'$ echo "Ada  King" > name.txt\n$ shop initials name.txt\n{INDEX_ERROR}'
    test = proven(investigate(fenced(session)))
    assert '@in_temporary_folder({"name.txt": "Ada  King\\n"})' in test
    assert '"argv", ["shop", "initials", "name.txt"])' in test


def test_a_command_with_the_wrong_output_and_an_unnamed_input(investigate, proven):
    body = "Given\n" + fenced("more tea") + "`shop shout`\n## Actual\n" + fenced("MORE TE")
    assert 'result.stdout != "MORE TE\\n"' in proven(investigate(body, "A letter is missing"))


def test_a_command_is_held_to_the_output_that_the_report_wants(investigate, proven):
    body = fenced("$ echo more tea > a.txt\n$ shop shout a.txt\nMORE TE")
    body += "Expected:\n" + fenced("MORE TEA")
    assert 'result.stdout == "MORE TEA\\n"' in proven(investigate(body, "A letter is missing"))


def test_a_checkers_false_positive(investigate, proven):
    output = fenced("a.txt:1: not a price\nchecked by process 123456")
    body = fenced("1.5") + "### Command\n" + fenced("shop check a.txt") + "### Output\n" + output
    assert '"a.txt:1: not a price" in result.stdout' in proven(investigate(body, "False positive"))


def test_a_named_test_is_run_as_it_is(investigate, proven):
    found = investigate("tests/test_shop.py::test_initials_of_nobody is flaky: IndexError")
    assert proven(found) is None
    [candidate] = found.candidates
    assert candidate.intermittent
    assert candidate.only == ("test_initials_of_nobody", "test_discount")
