from dataclasses import replace

import pytest

from bot.config.settings import Settings
from bot.investigators.protocol import Explanation, Investigation
from bot.issue.reading import read
from bot.issue.snapshot import IssueSnapshot
from bot.search.locations import locate
from bot.triage.cause.locate import locate_cause
from bot.triage.results import Conclusion, History
from bot.verify.candidate import Candidate, Check, Symptom
from bot.verify.evidence import EarlierTrial, Evidence, Standing, Trial
from bot.workspace.origin import Origin
from bot.workspace.results import CaseResult, Failure, Frame, TestRun
from bot.workspace.workspace import open_workspace
from report_formats.model import Change, Ground, Statement, Verdict
from tests.support.repos import Repo

CART = "def total(cart):\n    return sum(price(item) for item in cart)\n"
PRICES = """\
def price(item):
    if item.on_sale:
        return item.cost * 0.9
    return item.cost


def label(item):
    return item.name
"""
BROKEN = PRICES.replace("* 0.9", "* item.rate")
CONTROL = {"shop/cart.py": frozenset({2}), "shop/prices.py": frozenset({4, 6})}
FAILING = {"shop/cart.py": frozenset({2}), "shop/prices.py": frozenset({4, 5})}
STACK = (Frame("shop/cart.py", 2, "total"), Frame("shop/prices.py", 5, "price"))
CRASH = Failure("AttributeError", "rate", (Frame("tests/test_it.py", 1, "test_bug"), *STACK))
ON_SALE = "The price of an item on sale is off"
WRONG_VALUE = Failure("AssertionError", "1 != 2")


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("cause") / "repo")
    others = {f"shop/part{n}.py": "x = 1\n" for n in range(10)}
    others["shop/checks.py"] = "def require(value):\n    raise ValueError(value)\n"
    commits = {
        "release": repo.commit({"shop/cart.py": CART, "shop/prices.py": PRICES, **others}),
        "breaks": repo.commit({"shop/prices.py": BROKEN}),
        "unrelated": repo.commit({"shop/prices.py": BROKEN.replace(".name", ".title")}),
        "moves": repo.commit({"shop/prices.py": "import os\n\n" + BROKEN}),
    }
    return repo, commits


@pytest.fixture(scope="module")
def space(history, tmp_path_factory):
    with open_workspace(
        Settings(data_dir=tmp_path_factory.mktemp("data")), Origin.local(history[0].path)
    ) as space:
        yield space


def run(failure=None, lines=FAILING):
    bug = CaseResult("test_bug", "failed" if failure else "passed", failure, lines)
    return TestRun((), (bug, CaseResult("test_control", "passed", lines=CONTROL)), "", 0)


def evidence(space, failure, lines=FAILING, **changes):
    check = Check("It fails.", "test_bug", Symptom(failure.kind))
    candidate = Candidate("tests/test_it.py", {}, (check,), "test_control", "", faithful=True)
    trial = Trial("checkout", space.base.commit, (run(failure, lines),))
    standings = {"test_bug": Standing(Ground(kind="crash", text=""))}
    return replace(Evidence(candidate, (trial, trial), standings=standings), **changes)


def cause_of(space, found=None, *, title="It is off", account=None, **history):
    explanation = Explanation(verdicts=(Verdict.REPRODUCED,), **account or {})
    conclusion = Conclusion(Investigation(explanation=explanation), found)
    reading = read(IssueSnapshot(title=title, body=""))
    return locate_cause(space, reading, conclusion, History(**history))


def summary(cause):
    return cause.confidence, [place.symbol for place in cause.locations]


def test_text_alone_is_low_and_marked(space):
    cause = cause_of(space, title=ON_SALE)
    assert (cause.confidence, cause.locations[0].symbol) == ("low", "price")
    assert all(place.reason.startswith("Text match only.") for place in cause.locations)
    assert all(place.text_match_only for place in cause.locations)
    assert "item.on_sale" in cause.locations[0].excerpt


@pytest.mark.parametrize("title", ["It does not work", "An item is missing from the website", ""])
def test_a_chance_word_gives_no_place(space, title):
    assert cause_of(space, title=title) is None


def test_the_failing_stack_is_medium(space):
    cause = cause_of(space, evidence(space, CRASH))
    assert summary(cause) == ("medium", ["price", "total"])
    assert cause.locations[0].reason.startswith("The `AttributeError` comes from here.")
    assert "`price` in `shop/prices.py`" in cause.explanation


def test_lines_that_only_the_failing_test_ran_are_medium(space):
    cause = cause_of(space, evidence(space, WRONG_VALUE))
    assert summary(cause) == ("medium", ["price", "total"])
    assert "the control did not" in cause.locations[0].reason


def test_a_control_that_shares_little_with_the_test_points_nowhere(space):
    lines = FAILING | {f"shop/part{n}.py": frozenset({1}) for n in range(3)}
    assert cause_of(space, evidence(space, WRONG_VALUE, lines=lines)).confidence == "low"


def test_lines_that_the_control_ran_too_are_low(space):
    assert cause_of(space, evidence(space, WRONG_VALUE, lines=CONTROL)).confidence == "low"


def test_where_a_recursion_ran_out_is_not_blamed(space):
    frames = (*[STACK[0]] * 50, STACK[1])
    overflow = Failure("RecursionError", "maximum recursion depth exceeded", frames)
    assert cause_of(space, evidence(space, overflow)).locations[0].symbol == "total"


def test_the_caller_of_a_deliberate_raise_comes_before_it(space):
    refusal = Failure(
        "ValueError", "rate", (*STACK, Frame("shop/checks.py", 2, "require")), "refusal"
    )
    lines = {**FAILING, "shop/checks.py": frozenset({2})}
    cause = cause_of(space, evidence(space, refusal, lines=lines))
    assert summary(cause) == ("medium", ["price", "require", "total"])


def test_bisection_and_the_run_agree_on_lines_that_have_moved_since(space, history):
    commit = history[1]["breaks"]
    cause = cause_of(space, evidence(space, WRONG_VALUE), introduced_by=Change(commit=commit))
    assert (cause.confidence, cause.locations[0].symbol) == ("high", "price")
    assert f"Changed by {commit[:7]}, which introduced the bug." in cause.locations[0].reason


@pytest.mark.parametrize("name", ["release", "unrelated"])
def test_a_large_commit_or_one_that_the_test_never_reaches_is_not_high(space, history, name):
    change = Change(commit=history[1][name])
    cause = cause_of(space, evidence(space, CRASH), introduced_by=change)
    assert (cause.confidence, cause.locations[0].symbol) == ("medium", "price")


def test_a_fixed_bug_is_located_in_the_commit_where_it_failed(space, history):
    old, fix = history[1]["release"], history[1]["breaks"]
    passing = Trial("checkout", space.base.commit, (run(),))
    failing = EarlierTrial("v1", old, (run(WRONG_VALUE, {"shop/prices.py": frozenset({2, 3})}),))
    found = evidence(space, WRONG_VALUE, base=(passing, passing), earlier=(failing,))
    cause = cause_of(space, found, fixed_by=Change(commit=fix))
    assert summary(cause) == ("high", ["price"])
    assert cause.locations[0].commit == old
    assert "* 0.9" in cause.locations[0].excerpt


def test_a_models_place_stays_first_but_earns_no_confidence(space):
    account = {"cause": "Labels.", "locations": (locate(space.base, "shop/prices.py", 9, 10, ""),)}
    cause = cause_of(space, evidence(space, CRASH), account=account)
    assert summary(cause) == ("low", ["label", "price", "total"])
    assert cause.explanation == "Labels."


@pytest.mark.parametrize(("with_fix", "confidence"), [(run(), "high"), (run(CRASH), "medium")])
def test_a_throwaway_fix_counts_only_if_the_test_turns_green(space, with_fix, confidence):
    account = {"fixed_files": {"shop/prices.py": "import os\n\n" + PRICES}}
    cause = cause_of(space, evidence(space, CRASH, with_fix=with_fix), account=account)
    assert (cause.confidence, cause.locations[0].symbol) == (confidence, "price")


def test_deliberate_behaviour_has_no_cause(space):
    meant = {"test_bug": Standing(objection=Statement(text="A test asks for it."))}
    assert cause_of(space, evidence(space, CRASH, standings=meant), title=ON_SALE) is None


def test_what_was_not_reproduced_has_no_cause(space):
    passing = Trial("checkout", space.base.commit, (run(),))
    assert cause_of(space, evidence(space, CRASH, base=(passing, passing)), title=ON_SALE) is None


def test_generated_files_and_stories_are_never_a_cause(tmp_path):
    code = "function formatInvoiceTotal(invoice) {\n  return invoice.total;\n}\n"
    repo = Repo(tmp_path / "repo")
    copies = ("ui/invoice.stories.tsx", "api/invoice.gen.ts", "sdk/invoice.ts", "app/invoice.ts")
    repo.commit(
        dict.fromkeys(copies, code)
        | {"rpc/invoice.ts": f"// Code generated by a tool. DO NOT EDIT.\n{code}"}
        | {".gitattributes": "sdk/** linguist-generated\n"}
    )
    with open_workspace(Settings(data_dir=tmp_path / "data"), Origin.local(repo.path)) as space:
        cause = cause_of(space, title="`formatInvoiceTotal` gets the invoice total wrong")
    assert [place.path for place in cause.locations] == ["app/invoice.ts"]
