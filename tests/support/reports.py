"""Reports for the tests of whatever shows or stores one."""

from datetime import UTC, datetime

from report_formats.model import Report

BASE = "9c1f4e7a" * 5
EARLIER = "4b8d02c6" * 5
SITE = "https://github.com/example/durations"
TEST_PATH = "tests/test_parse_days.py"
TEST = """\
from durations import parse


def test_hours_are_parsed():
    assert parse("2h") == 7200


def test_days_are_parsed():
    assert parse("2d") == 172800
"""
OUTPUT = """\
    def test_days_are_parsed():
>       assert parse("2d") == 172800
E       KeyError: 'd'

durations/units.py:12: KeyError
1 failed, 1 passed in 0.02s
"""


def bare_report(**changes):
    fields = {
        "issue": {"title": "parse() crashes on days"},
        "created_at": datetime(2026, 3, 4, tzinfo=UTC),
        "base": {"commit": BASE},
        "issue_type": "bug",
        "verdict": "inconclusive",
        "summary": "The issue quotes no call that could be run.",
    }
    return Report.model_validate(fields | changes)


def full_report(**changes):
    """A report in which every field is set."""
    run = {"commit": BASE, "result": "1 failed, 1 passed", "failure": "KeyError: 'd'", "seconds": 1}
    fields = {
        "issue": {
            "title": "`parse()` crashes on days",
            "number": 41,
            "url": f"{SITE}/issues/41",
            "repository": "example/durations",
            "repository_url": SITE,
        },
        "base": {"commit": BASE, "branch": "main"},
        "type_reason": "It quotes a traceback.",
        "priority": {"value": "medium", "reason": "A documented input raises."},
        "effort": {"value": "low", "reason": "One function is at fault."},
        "areas": [{"value": "parser", "reason": "The failure is in its files."}],
        "verdict": "reproduced",
        "summary": "`parse(\"2d\")` raises `KeyError: 'd'`, as reported, in two clean checkouts.",
        "caveats": ["Only the reporter's word says that the result should be `172800`."],
        "next_step": "Add the missing unit to `SECONDS`.",
        "questions": ["Which release did you use?"],
        "supersedes": "inconclusive",
        "claims": [
            {"text": "Days raise `KeyError`.", "status": "verified", "evidence": "Both runs did."},
            {
                "text": "Hours fail too.",
                "status": "refuted",
                "evidence": "The control passed.",
                "locations": [{"path": "durations/units.py", "start_line": 3, "end_line": 3}],
            },
        ],
        "tried": ["Weeks were not tested."],
        "excerpts": [{"caption": "The end of the first install:", "text": "Installed 4 packages"}],
        "environment": {
            "system": "Linux x86_64",
            "sandbox": "bubblewrap 0.12.0",
            "runtime": "Python 3.11.7",
            "test_runner": "pytest 8.3.4",
            "dependencies": {"attrs": "24.1.0"},
            "lockfile": "uv.lock",
            "notes": ["The docs extra was not installed."],
        },
        "reproduction": {
            "files": {TEST_PATH: TEST},
            "command": ["python", "-m", "pytest", TEST_PATH, "-k", "days or hours"],
            "setup": ["python -m pip install -e . pytest"],
            "expected": "Both tests pass.",
            "actual": OUTPUT,
            "inputs_from_issue": True,
            "warnings": ["This test calls an API that evaluates text."],
        },
        "root_cause": {
            "confidence": "high",
            "explanation": "The table of units has no entry for days.",
            "locations": [
                {
                    "path": "durations/units.py",
                    "start_line": 11,
                    "end_line": 12,
                    "symbol": "to_seconds",
                    "reason": "The exception is raised here.",
                    "excerpt": "def to_seconds(count, unit):\n    return count * SECONDS[unit]\n",
                    "commit": EARLIER,
                }
            ],
        },
        "proposed_fix": {
            "text": "Add days.",
            "pull_request_url": f"{SITE}/pull/43",
            "decision": "No other change is needed.",
            "patch": '@@ -3 +3,2 @@\n "h": 3600,\n+"d": 86400,\n',
        },
        "introduced_by": {
            "commit": EARLIER,
            "subject": "Move the units into a table (#30)",
            "pull_request": 30,
            "first_release": "v1.2.0",
        },
        "fixed_by": {"commit": BASE, "subject": "Restore days"},
        "history": ["The test passes at `v1.1.0`."],
        "pull_requests": [
            {
                "number": 42,
                "title": "Support days",
                "url": f"{SITE}/pull/42",
                "state": "open",
                "findings": ["It changes the failing function."],
                "recommendation": "needs a test",
            }
        ],
        "verification": {
            "summary": "The test failed in the same way each time.",
            "runs": [
                {"name": "First checkout", "log": "logs/first-checkout.log", **run},
                {"name": "Second checkout", **run},
            ],
        },
        "related": [
            {
                "number": 7,
                "title": "Weeks crash",
                "url": f"{SITE}/issues/7",
                "state": "closed",
                "reason": "The same exception.",
            }
        ],
        "appendix": {
            "investigator": "model",
            "model": "provider:some-model",
            "commands": ["uv sync --frozen"],
            "not_seen": ["The timeline could not be read."],
            "cost": {
                "seconds": 21.5,
                "stage_seconds": {"Reading": 0.01, "Installing": 12},
                "model_requests": 3,
                "input_tokens": 12000,
                "cached_tokens": 8000,
                "output_tokens": 900,
                "usd": 0.04,
            },
        },
    }
    return bare_report(**fields | changes)
