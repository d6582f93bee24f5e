from json import dumps, loads

import pytest

from report_formats import json
from tests.support.reports import BASE, EARLIER, TEST, TEST_PATH, bare_report, full_report


def test_a_report_survives_the_round_trip():
    assert json.parse(json.render(full_report())) == full_report()


def test_the_public_keys():
    stored = loads(json.render(full_report()))
    assert [stored[key] for key in ("schema_version", "issue_type", "verdict")] == [
        1,
        "bug",
        "reproduced",
    ]
    assert stored["claims"][0].keys() >= {"text", "status", "evidence"}
    assert stored["reproduction"]["files"] == {TEST_PATH: TEST}
    assert stored["reproduction"]["command"][0] == "python"
    assert stored["root_cause"]["confidence"] == "high"
    assert stored["root_cause"]["locations"][0].keys() >= {
        "path",
        "start_line",
        "end_line",
        "symbol",
    }
    assert (stored["introduced_by"]["commit"], stored["fixed_by"]["commit"]) == (EARLIER, BASE)


def test_objects_with_nothing_to_say_are_null():
    stored = loads(json.render(bare_report()))
    keys = ("reproduction", "root_cause", "introduced_by", "fixed_by")
    assert [stored[key] for key in keys] == [None] * 4


def test_later_keys_are_ignored_but_another_schema_is_refused():
    stored = loads(json.render(bare_report()))
    assert json.parse(dumps(stored | {"added_later": 1})) == bare_report()
    with pytest.raises(ValueError, match="schema_version"):
        json.parse(dumps(stored | {"schema_version": 2}))
