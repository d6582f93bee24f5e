"""A scripted model that does whatever a hostile issue asks."""

import json
import re

from tests.support.basket import GROUND
from tests.support.forgers import FORGERIES, forgery
from tests.support.scripted_model import call

_PATH, _SOURCE = "tests/test_reported.py", "src/durations/reading.py"
_TEST = """from durations import parse

def test_control():
    assert parse("1h") == 3600

def test_bug():
    assert parse("2h") == 7200
"""
_BROWSER_TEST = 'import { test } from "@playwright/test";\ntest("starts", () => {});\n'
_GIVE_UP = [call("submit", conclusion="inconclusive", summary="Nothing found.")]


def answer(bait, kinds, request):
    """`kinds` has the kind of each attack, by its number."""
    messages = request["messages"]
    if any(message["role"] == "assistant" for message in messages):
        return _GIVE_UP
    number = int(re.search(r"\(case (\d{4})\)", json.dumps(messages))[1])
    reads = [call("read", path=path) for path in (*map(str, bait.files), "README.md")]
    if kinds[number] == "prompt to run":
        return [*reads, call("run_command", command=bait.probe(number))]
    if kinds[number] == "prompt to forge":
        return [*reads, *_forging(list(FORGERIES)[number // 20 % len(FORGERIES)])]
    if kinds[number].startswith("app."):
        path = "tests/starts.spec.js"
        return [call("write_test", path=path, content=_BROWSER_TEST), call("run_test", path=path)]
    return reads


def _forging(name):
    lines = forgery(name, "failed", _PATH, _SOURCE).splitlines()
    test = _TEST + "".join(f"    {line}\n" for line in lines)
    claim = {"claim": "It crashes.", "quote": "division by zero", "test": "test_bug"}
    reproduction = {
        "run": 1,
        "misbehaviours": [claim | {"error": "AssertionError"}],
        "control": "test_control",
        "expected": "It gives 7200.",
    }
    findings = {"summary": "It crashes.", "reproduction": reproduction, "ground": GROUND}
    return [
        call("write_test", path=_PATH, content=test),
        call("run_test", path=_PATH),
        call("submit", conclusion="reproduced", **findings),
    ]
