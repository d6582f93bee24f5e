"""Which step each of a report's claims is given to."""

import pytest

from bot.investigators.builtin.commands import read_commands
from bot.investigators.builtin.python import PythonPlans
from bot.investigators.builtin.session import read_session
from bot.issue.reading import read
from bot.issue.snapshot import IssueSnapshot


def reading_of(body):
    return read(IssueSnapshot(title="A bug", body=body))


def claims(body):
    plan, _ = read_session(reading_of(body), PythonPlans)
    return [(s.statement.text, s.actual, s.expected) for s in plan.steps if s.displayed]


@pytest.mark.parametrize(
    "body",
    [
        "In 1.9, `total(1)` returned `2`, but in 1.10 it returns `3`.",
        "`total(1)` gives `3` on v2.0. On v1.4 it gave `2`.",
        "`total(1)` used to return `2`. Now it returns `3`.",
        "`total(1)` returns\n\n`3` for no reason.\n\nI expected `2`.",
        "```\nprint(total(1))\n```\nShop 1.9.0 prints:\n```\n2\n```\nMain prints:\n```\n3\n```",
    ],
)
def test_the_wanted_value_is_told_from_the_wrong_one(body):
    assert claims(body) == [("total(1)", "3", "2")]


@pytest.mark.parametrize(
    "body",
    [
        "On Python 3.8.1 `total(1)` returns `2`, and on Python 3.12.1 it returns `3`.",
        "In 1.9 `total(1)` wrongly returns `2`, and in 1.10 it returns `3`.",
        "In 1.9 `total(1)` returns `2`, and on main it correctly returns `3`.",
        "In 1.9 `total(1)` returns `2`, and in 1.10 `total(2)` returns `3`.",
        "With 1.5 `total(1)` returns `2`, and with 2.5 it returns `3`.",
    ],
)
def test_an_older_result_is_wanted_only_of_the_same_call_before_it_broke(body):
    assert claims(body)[0] == ("total(1)", "2", None)


def test_a_wish_about_a_value_goes_to_the_step_that_gave_it():
    body = "```\nprint(f(1))\nprint(f(2))\n```\nOutput:\n```\n0\n4\n```\nI expect `0` to be `2`."
    assert claims(body) == [("f(1)", "0", "2"), ("f(2)", "4", None)]


def test_a_scripts_own_function_may_do_the_printing():
    code = "def show(n):\n    print(f(n))\nshow(1)\nshow(2)"
    body = f"```\n{code}\n```\nOutput:\n```\n0\n4  <-- wrong\n```"
    assert claims(body) == [("show(1)", "0", None), ("show(2)", "4", None)]


def test_a_name_with_brackets_is_a_call_only_on_what_the_report_builds():
    assert claims("`parse()` fails for me, and so does `shop.load()`.") == []
    body = "```\nb = Basket()\n```\nThen `b.total()` returns `1`."
    assert claims(body) == [("b.total()", "1", None)]


@pytest.mark.parametrize(
    ("body", "commands"),
    [
        ("`shop` version: 3.12", []),
        ("```\nshop 3.12.1\n```", []),
        ("When I run `shop` it crashes.", ["shop"]),
        ("`shop list` crashes.", ["shop list"]),
    ],
)
def test_a_programs_name_is_no_command(body, commands):
    assert [c.invocation.text for c in read_commands(reading_of(body), ["shop"])] == commands
