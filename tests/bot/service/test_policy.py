"""What may be run and written, as one table. Each front end has tests that it obeys."""

from dataclasses import replace

import pytest

from bot.config.options import ConfigError, RepositoryConfig
from bot.service import policy
from bot.service.policy import Permit, SenderRole, Silence, Situation, Trigger
from tests.support.reports import bare_report

OPENED = Trigger("event", SenderRole.ANYONE)
BY_APP = replace(OPENED, by_app=True)
BY_CONTRIBUTOR = Trigger("event", SenderRole.CONTRIBUTOR)
BY_MAINTAINER = Trigger("event", SenderRole.MAINTAINER)
RERUN = replace(OPENED, triaged_before=True)
MERGE = Trigger("merge", SenderRole.ANYONE, triaged_before=True)
AUTHORS_COMMAND = Trigger("command", SenderRole.ANYONE)
COMMAND = Trigger("command", SenderRole.MAINTAINER)
FIX = replace(COMMAND, wants_fix=True)

BUG = {"verdict": "reproduced"}
SECRET = BUG | {"suspected_vulnerability": True}
UNSURE = {"verdict": "inconclusive"}
REQUEST = {"verdict": None, "issue_type": "feature"}
RELATED = [{"number": 2, "title": "Same", "url": "u", "state": "open", "reason": "Alike"}]
BROKEN = {"mistake": ConfigError("It has a mistake.")}

ALL = {"comment", "details", "draft"}
RATINGS_ONLY = ALL - {"comment"}


def claim(status):
    return UNSURE | {"claims": [{"text": "It breaks", "status": status, "evidence": ""}]}


def situation(mode="automatic", automatic_for="everyone", **facts):
    return Situation(RepositoryConfig(mode=mode, automatic_for=automatic_for), **facts)


@pytest.mark.parametrize(
    ("trigger", "now", "found", "expected"),  # Words of the reason for silence, or what is allowed.
    [
        (OPENED, {}, BUG, ALL),
        # The mode.
        (OPENED, {"mode": "shadow"}, BUG, "mode: shadow"),
        (FIX, {"mode": "shadow"}, BUG, "mode: shadow"),
        (BY_MAINTAINER, {"mode": "commands"}, BUG, "mode: commands"),
        (MERGE, {"mode": "commands"}, BUG, "mode: commands"),
        (AUTHORS_COMMAND, {"mode": "commands"}, BUG, ALL),
        (OPENED, BROKEN, BUG, "a mistake"),
        (COMMAND, BROKEN, BUG, ALL),
        (COMMAND, BROKEN | {"mode": "shadow"}, BUG, "mode: shadow"),
        # Who is welcome.
        (OPENED, {"automatic_for": "contributors"}, BUG, "automatic_for: contributors"),
        (BY_CONTRIBUTOR, {"automatic_for": "contributors"}, BUG, ALL),
        (BY_CONTRIBUTOR, {"automatic_for": "maintainers"}, BUG, "automatic_for: maintainers"),
        (BY_MAINTAINER, {"automatic_for": "maintainers"}, BUG, ALL),
        (RERUN, {"automatic_for": "maintainers"}, BUG, ALL),
        # The state of the issue.
        (OPENED, {"closed": True}, BUG, "closed"),
        (OPENED, {"locked": True}, BUG, "locked"),
        (MERGE, {"locked": True}, BUG, "locked"),
        (MERGE, {"closed": True}, BUG, ALL - {"draft"}),
        (COMMAND, {"closed": True, "locked": True}, BUG, ALL - {"draft"}),
        (FIX, {"closed": True}, BUG, ALL),
        (OPENED, {"has_apps_report": True}, BUG, "an App's report"),
        (BY_APP, {"has_apps_report": True}, BUG, ALL),
        (COMMAND, {"has_apps_report": True}, BUG, ALL),
        # A suspected vulnerability.
        (OPENED, {}, SECRET, {"comment"}),
        (OPENED, {}, SECRET | {"verdict": "as_described"}, {"comment"}),
        (BY_MAINTAINER, {}, SECRET, {"comment"}),
        (MERGE, {}, SECRET, {"comment"}),
        (AUTHORS_COMMAND, {}, SECRET, {"comment"}),
        (COMMAND, {}, SECRET, {"comment", "details"}),
        (FIX, {}, SECRET, ALL),
        (OPENED, {"private": True}, SECRET, ALL),
        # Whether there is anything to say.
        (OPENED, {}, {"verdict": "as_described"}, ALL),
        (OPENED, {}, {"verdict": "not_reproduced"}, ALL),
        (OPENED, {}, REQUEST, RATINGS_ONLY),
        (OPENED, {}, REQUEST | {"related": RELATED}, RATINGS_ONLY),
        (OPENED, {}, UNSURE, RATINGS_ONLY),
        (OPENED, {}, claim("unverified"), RATINGS_ONLY),
        (OPENED, {}, claim("verified"), ALL),
        (OPENED, {}, claim("refuted"), ALL),
        (OPENED, {}, UNSURE | {"questions": ["Which version?"]}, ALL),
        (OPENED, {}, UNSURE | {"related": RELATED}, ALL),
        (OPENED, {"has_report": True}, UNSURE, ALL),
        (AUTHORS_COMMAND, {}, REQUEST, ALL),
    ],
)
def test_the_policy(trigger, now, found, expected):
    decision = policy.decide(trigger, situation(**now), bare_report(**found))
    if isinstance(expected, str):
        assert isinstance(decision, Silence)
        assert expected in decision.reason
    else:
        assert isinstance(decision, Permit)
        allowed = (decision.comment, not decision.withheld, not decision.draft_objection)
        assert allowed == tuple(name in expected for name in ("comment", "details", "draft"))
    may_run = not isinstance(expected, str) or expected == "mode: shadow"
    assert (policy.objection(trigger, situation(**now)) is None) is may_run
