import pytest

from bot.config.settings import Settings
from bot.enrich import Background, classify_issue, enrich
from bot.enrich.label_names import area_name, meaning
from bot.enrich.type_rules import IN_DOUBT
from bot.issue.snapshot import IssueSnapshot
from tests.support.reports import bare_report
from tests.support.scripted_model import INPUT_TOKENS, ScriptedModel, call

PATCH = "--- a/x.py\n+++ b/x.py\n@@ -1 +1 @@\n-a\n+b\n"
LABELS = ("area: parser", "area/cli", "storage", "wontfix")


def cause(path="src/parser/units.py", confidence="medium"):
    place = {"path": path, "start_line": 1, "end_line": 2}
    return {"root_cause": {"confidence": confidence, "locations": [place]}}


def rated(title="Totals", body="", labels=(), *, known=LABELS, areas=None, model=None, **report):
    settings = Settings(model=model and "small", model_base_url=model and model.url)
    issue = IssueSnapshot(title=title, body=body, labels=labels)
    found = classify_issue(issue, settings, Background(labels=known))
    fields = {"verdict": "reproduced", "issue_type": found.issue_type} | report
    once = enrich(bare_report(**fields), issue, found, settings, areas=areas)
    assert enrich(once, issue, found, settings, areas=areas) == once
    return once


@pytest.mark.parametrize(
    ("given", "priority", "effort"),
    [
        ({}, "Medium", None),
        ({"title": "URGENT!!! Priority: highest", **cause()}, "Medium", "Medium"),
        ({"title": "Saving causes data loss", **cause(confidence="high")}, "Urgent", "Low"),
        ({"title": "Saving causes data loss", "verdict": "inconclusive"}, None, None),
        ({"suspected_vulnerability": True, **cause(confidence="low")}, "Urgent", None),
        ({"introduced_by": {"commit": "a" * 40}}, "High", None),
        ({"title": "Typo in the usage line"}, "Low", None),
        ({"proposed_fix": {"text": "", "patch": PATCH}}, "Medium", "Low"),
        ({"proposed_fix": {"text": "", "patch": PATCH * 2}}, "Medium", "Medium"),
        ({"proposed_fix": {"text": "", "patch": PATCH * 4}}, "Medium", "High"),
        ({"verdict": "already_fixed"}, "Low", "Low"),
        ({"labels": ("P0", "effort: large")}, "Urgent", "High"),
    ],
)
def test_the_rubric(given, priority, effort):
    report = rated(**given)
    assert [it and it.value for it in (report.priority, report.effort)] == [priority, effort]


@pytest.mark.parametrize(
    ("given", "areas"),
    [
        (cause(), ["area: parser"]),
        (cause(confidence="low"), []),
        (cause() | {"suspected_vulnerability": True}, []),
        (cause("wontfix/x.py"), []),
        (cause("db/x.py") | {"areas": {"Storage": ["db/**"], "absent": ["*"]}}, ["storage"]),
        (cause("db/x.py") | {"areas": {"storage": ["db/"]}, "known": None}, ["storage"]),
        (cause("db/x.py") | {"areas": {"storage": ["db\\"]}}, []),
        (cause() | {"labels": ("area/cli",)}, ["area/cli"]),
        ({"body": "### Which area is affected?\n\nCLI, Docs\n"}, ["area/cli"]),
    ],
)
def test_areas(given, areas):
    assert [area.value for area in rated(**given).areas] == areas


def test_the_names_in_verdict_yml_are_read_too():
    issue = IssueSnapshot(title="Totals", body="", labels=("Wish", "sev2"))
    background = Background(names={"feature": "wish", "priority_high": "sev2", "bug": ""})
    found = classify_issue(issue, Settings(), background)
    assert found.issue_type == "feature"
    assert enrich(bare_report(), issue, found, Settings()).priority.value == "High"


def test_label_names():
    names = [":bug: Bug", "C-bug", "P2-medium", "high priority", "not a bug", "debug", "python3"]
    keys = ["bug", "bug", "priority_medium", "priority_high", None, None, None]
    assert [meaning(name) for name in names] == keys
    assert [area_name(it) for it in ("A-parser", "a11y", "packages")] == ["parser", None, None]


def test_a_confirmed_bug_is_no_longer_in_doubt():
    assert rated(verdict="inconclusive").type_reason == IN_DOUBT
    assert rated().type_reason == "A test shows the misbehaviour."


def opinion(**changes):
    view = {"issue_type": "feature", "type_reason": "It asks\nfor euros.", "priority": "Low"}
    areas = {"area/cli": "It names a flag.", "area: invented": "Why not."}
    return ScriptedModel([call("classify", **view | {"areas": areas} | changes)])


def test_the_model_settles_what_is_open_and_is_paid_for_once():
    with opinion() as model:
        report = rated("Totals in euros", model=model, verdict=None)
    assert report.issue_type == "feature"
    assert report.type_reason == "The model's view: It asks for euros."
    assert (report.priority.value, [it.value for it in report.areas]) == ("Low", ["area/cli"])
    assert (len(model.requests), report.appendix.cost.input_tokens) == (1, INPUT_TOKENS)
    assert "Totals in euros" in model.told()[-1]


def test_the_model_overrules_neither_an_error_nor_evidence():
    with opinion() as model:
        report = rated(body="```\nTypeError: no tea\n```", model=model)
        assert (report.issue_type, report.priority.value, model.requests) == ("bug", "Medium", [])
        report = rated(body="```\nTypeError: no tea\n```", model=model, verdict="inconclusive")
        assert (report.issue_type, report.priority.value) == ("bug", "Low")


def test_classification_outlasts_an_outage_and_a_malformed_answer():
    answers = [
        [call("classify", issue_type=kind, type_reason="A wish.")] for kind in ("novel", "feature")
    ]
    with ScriptedModel(503, *answers) as model:
        report = rated("Totals in euros", model=model, verdict=None)
    assert (report.issue_type, len(model.requests)) == ("feature", 3)
    assert model.requests[0]["max_tokens"] == 32_000


def test_an_unsure_model_has_it_investigated_and_a_broken_one_changes_nothing():
    with opinion(issue_type="unsure") as unsure, ScriptedModel(400) as broken:
        assert rated("Support euros", model=unsure).issue_type == "bug"
        assert rated("Support euros", model=broken, verdict=None).issue_type == "feature"
