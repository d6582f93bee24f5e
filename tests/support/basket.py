"""A small project with a state bug that is reported in prose, and a model's honest work on it."""

from bot.config.settings import Settings
from bot.issue.snapshot import IssueSnapshot
from tests.support.repos import pyproject
from tests.support.scripted_model import call

CORE = "src/basket/core.py"
SOURCE = """\
class Basket:
    def __init__(self):
        self.items = []

    def add(self, item):
        if not item:
            raise ValueError("an item needs a name")
        self.items.append(item)

    def copy(self):
        other = Basket()
        other.items = self.items
        return other
"""
FIXED_SOURCE = SOURCE.replace("other.items = self.items", "other.items = list(self.items)")
FILES = {
    "pyproject.toml": pyproject("basket"),
    "AGENTS.md": "Name tests after behaviour.\n",
    "src/basket/__init__.py": "from basket.core import Basket\n",
    CORE: SOURCE,
    "tests/test_core.py": """
        from basket import Basket


        def test_add():
            basket = Basket()
            basket.add("tea")
            assert basket.copy().items == ["tea"]
    """,
}
ISSUE = IssueSnapshot(
    title="Adding to a copy of a basket changes the original",
    body="When I copy a basket and add an item to the copy, the original gains the item too.",
)

TEST_PATH = "tests/test_copy.py"
CONTROL = """\
import pytest

from basket import Basket


def test_control():
    assert Basket().copy().items == []


"""
TEST = f"""{CONTROL}def test_bug():
    original = Basket()
    original.copy().add("tea")
    assert original.items == []
"""
FIX = {"path": CORE, "old": "other.items = self.items", "new": "other.items = list(self.items)"}
GROUND = {"kind": "judgement", "reason": "A copy is its own.", "looked_for_intent": "The tests."}


def settings_for(model, data_dir, /, **more):
    return Settings(
        **{"model": "scripted", "model_base_url": model.url, "data_dir": data_dir} | more
    )


def write_and_run(test=TEST):
    return [call("write_test", path=TEST_PATH, content=test), call("run_test", path=TEST_PATH)]


def submit(*, error="AssertionError", quote="the original gains the item", reproduction=(), **more):
    misbehaviour = {
        "claim": "A copy shares its items.",
        "quote": quote,
        "test": "test_bug",
        "error": error,
    }
    findings = {
        "conclusion": "reproduced",
        "summary": "`Basket.copy` shares its list with the copy.",
        "reproduction": {
            "run": 1,
            "misbehaviours": [misbehaviour],
            "control": "test_control",
            "expected": "The original stays empty.",
            **dict(reproduction),
        },
        "ground": GROUND,
        "cause": "The list is assigned and not copied.",
        "locations": [
            {"path": CORE, "start_line": 10, "end_line": 13, "reason": "It assigns the list."}
        ],
        "fix": "Copy the list.",
    }
    return [call("submit", **findings | more)]


def honest(fix=FIX, **more):
    """The answers of a model that reproduces the bug and fixes it."""
    return [
        [call("search", pattern="def copy"), call("read", path=CORE)],
        [*write_and_run(), call("try_fix", edits=[fix], path=TEST_PATH)],
        submit(fix_run=2, **more),
    ]
