"""What each ruling makes of each verdict, and how that is scored."""

from datetime import UTC, datetime

import pytest

from bot.config.settings import Settings
from bot.service.rulings import ruled
from report_formats import terminal
from report_formats.model import Ruling, Verdict
from report_formats.scorecard import Score, Sequel, Stance
from tests.support.reports import bare_report


def ruling(kind, **more):
    return Ruling(kind=kind, by="maintainer", at=datetime.now(UTC), url="https://a.example", **more)


@pytest.mark.parametrize(
    ("found", "kind", "heading", "sequel"),
    [
        ("reproduced", "bug", "REPRODUCED", Sequel.AGREED),
        ("partially_reproduced", "bug", "PARTIALLY REPRODUCED", Sequel.AGREED),
        ("partially_reproduced", "intended", "AS DESCRIBED", Sequel.WITHDRAWN),
        ("not_reproduced", "bug", "OVERRULED", Sequel.WITHDRAWN),
        ("not_reproduced", "intended", "OVERRULED", Sequel.WITHDRAWN),
        ("inconclusive", "bug", "OVERRULED", Sequel.UNKNOWN),
        ("inconclusive", "wrong", "WITHDRAWN", Sequel.WITHDRAWN),
    ],
)
def test_a_ruling_can_be_applied_and_taken_back(found, kind, heading, sequel):
    report = bare_report(verdict=found)
    under = ruled(report, ruling(kind), Settings())
    assert terminal.render(under).partition("\n")[0] == heading
    assert ruled(under, None, Settings()) == report
    assert Score(1, False, "", Verdict(found), 0, 0, stance=Stance(kind)).sequel is sequel


def test_calling_it_a_bug_confirms_no_claim_that_was_not_tested():
    recipe = {"path": "t", "checks": [], "control": None, "expected": "", "untested": ["It hangs."]}
    test = {"files": {}, "command": [], "recipe": recipe}
    report = bare_report(verdict="as_described", reproduction=test)
    assert ruled(report, ruling("bug"), Settings()).verdict is Verdict.PARTIALLY_REPRODUCED


def test_a_reason_is_scrubbed():
    given = ruling("wrong", reason=f"see ghp_{'a1' * 18}")
    assert ruled(bare_report(), given, Settings()).ruling.reason == "see [redacted]"
