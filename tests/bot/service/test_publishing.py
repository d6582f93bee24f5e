from dataclasses import replace
from unittest.mock import AsyncMock

import pytest

from bot.app import notices
from bot.app.context import IssueContext, Services
from bot.config.options import PATH, Labels
from bot.github.api.errors import RefusedError
from bot.github.marker import marker
from bot.github.write.comment import CommentParts, react, write_own_comment
from bot.github.write.proposal import Proposal
from bot.service import publishing
from bot.service.policy import SenderRole, Trigger
from handlers.routing import route
from report_formats.model import Claim, Reproduction, Verdict
from tests.support.reports import bare_report

TEST = Reproduction(files={"test_it.py": "assert secret_trick()"}, command=["pytest"])


def report(verdict=Verdict.REPRODUCED, **changes):
    return bare_report(verdict=verdict, **changes)


@pytest.fixture
def publish(github, issue, app, settings, database):
    """As for a command of the author's, or of a maintainer's if it was `asked` for."""
    request = route("issues", github.opened_payload(issue))
    context = IssueContext(Services(settings, app, database), request, "key")

    async def publish(report, *, asked=False, labels=None):
        trigger = Trigger("command", SenderRole.MAINTAINER if asked else SenderRole.ANYONE)
        proposal, labels = Proposal(report=report), labels or Labels()
        return (await publishing.publish(context, proposal, trigger, labels, keep=AsyncMock())).url

    return publish


@pytest.mark.parametrize(
    ("verdict", "questions", "labels"),
    [
        (Verdict.REPRODUCED, [], ["confirmed-repro"]),
        (Verdict.PARTIALLY_REPRODUCED, [], ["partial-repro"]),
        (Verdict.AS_DESCRIBED, [], ["needs-decision"]),
        (Verdict.ALREADY_FIXED, [], ["already-fixed"]),
        (Verdict.NOT_REPRODUCED, ["Which version?"], ["no-repro"]),
        (Verdict.INCONCLUSIVE, ["Which version?"], ["needs-info"]),
        (Verdict.INCONCLUSIVE, [], []),
    ],
)
async def test_one_comment_and_its_label(github, issue, publish, verdict, questions, labels):
    url = await publish(report(verdict, questions=questions))
    (comment,) = issue.comments_by(github.bot)
    assert url.endswith(f"/issues/1#issuecomment-{comment.id}")
    assert comment.body.startswith(marker(verdict) + "\n\n")
    assert verdict.heading in comment.body
    assert issue.labels == list(issue.repository.labels) == labels
    assert all(label["description"] for label in issue.repository.labels.values())


async def test_a_new_verdict_replaces_the_old_in_place(issue, publish):
    issue.labels.append("parser")
    first = await publish(report(Verdict.NOT_REPRODUCED))
    second = await publish(report(Verdict.ALREADY_FIXED))
    comment, update = issue.comments
    assert first == second
    assert "from NOT REPRODUCED to **ALREADY FIXED**" in update.body
    assert first in update.body
    assert comment.body.startswith(marker(Verdict.ALREADY_FIXED))
    assert "NOT REPRODUCED" in comment.body
    assert issue.labels == ["parser", "already-fixed"]


async def test_the_same_report_again_writes_nothing(github, publish):
    await publish(report())
    written = github.writes()
    await publish(report())
    assert github.writes() == written


async def test_a_pasted_marker_is_not_our_comment(github, issue, publish):
    forged = f"{marker(Verdict.ALREADY_FIXED)}\n\nMine"
    for login in ("stranger", "other-app[bot]", github.slug, None):
        issue.add_comment(login, forged)
    unmarked = issue.add_comment(github.bot, "Something else that the App said")
    await publish(report())
    assert [comment.body for comment in issue.comments[:5]] == [forged] * 4 + [unmarked.body]
    assert "ALREADY FIXED" not in issue.comments[5].body


@pytest.mark.parametrize("after_effect", [True, False])
@pytest.mark.parametrize("status", [502, None])
async def test_a_lost_answer_never_doubles_the_comment(
    github, issue, publish, status, after_effect
):
    github.fail("POST .*/comments", status, after_effect=after_effect)
    await publish(report())
    assert (len(issue.comments), issue.labels) == (1, ["confirmed-repro"])


async def test_a_comment_deleted_during_the_edit_is_posted_anew(github, issue, publish):
    await publish(report(Verdict.NOT_REPRODUCED))
    github.fail("PATCH", 404)
    await publish(report())
    assert issue.comments[-2].body.startswith(marker(Verdict.REPRODUCED))


async def test_a_locked_issue_is_tried_once_and_gets_no_bare_label(github, issue, publish):
    issue.locked = True
    with pytest.raises(RefusedError, match="locked"):
        await publish(report())
    assert github.writes() == ["POST /repos/acme/widgets/issues/1/comments"]


async def test_labels_are_matched_in_any_letter_case(github, repository, issue, publish):
    repository.labels = {"Confirmed-Repro": {"color": "000000"}, "Needs-Info": {}}
    issue.labels = ["Needs-Info", "no-repro"]
    await publish(report())
    assert issue.labels == ["Confirmed-Repro"]
    assert github.calls_to("POST /repos/acme/widgets/labels") == []


async def test_an_issue_that_can_hold_no_more_labels_still_gets_its_report(github, issue, publish):
    github.fail("POST .*/issues/1/labels", 422)
    await publish(report())
    assert (len(issue.comments), issue.labels) == (1, [])


async def test_races_over_labels_do_no_harm(github, issue, publish):
    issue.labels = ["no-repro"]
    github.fail("POST /repos/acme/widgets/labels", 422, after_effect=True)
    github.fail("DELETE", 404, after_effect=True)
    await publish(report())
    assert issue.labels == ["confirmed-repro"]


async def test_no_verdict_removes_only_a_label_that_an_earlier_verdict_set(issue, publish):
    issue.labels = ["needs-info"]
    await publish(report(None, issue_type="feature"), asked=True)
    assert issue.labels == ["needs-info"]
    await publish(report())
    await publish(report(None, issue_type="feature"), asked=True)
    assert issue.labels == []


@pytest.mark.parametrize(
    ("private", "asked", "shown"), [(False, False, False), (False, True, True), (True, False, True)]
)
async def test_a_suspected_vulnerability(issue, publish, private, asked, shown):
    issue.repository.private = private
    await publish(report(reproduction=TEST, suspected_vulnerability=True), asked=asked)
    assert ("secret_trick" in issue.comments[0].body) is shown


async def test_notices_keep_the_report_and_fit_above_any(github, issue, publish, thread_of):
    claims = [Claim(text=f"{n} " + "x" * 90, status="verified", evidence="y") for n in range(900)]
    await publish(report(claims=claims))
    (comment,) = issue.comments
    wanted = replace(
        CommentParts.parse(comment.body), progress=notices.working(), notice=notices.HELP
    )
    for _ in range(2):
        await write_own_comment(await thread_of(issue), github.bot, lambda _present: wanted)
    assert (
        CommentParts.parse(comment.body)
        == CommentParts.parse(comment.body.replace("\n", "\r\n"))
        == wanted
    )
    assert len(github.calls_to("PATCH")) == 1


async def test_a_second_comment_that_landed_late_is_removed(github, issue, publish):
    old = f"{marker(Verdict.REPRODUCED)}\n\nOld"
    first, _ = [issue.add_comment(github.bot, old) for _ in range(2)]
    await publish(report())
    assert issue.comments == [first]


@pytest.mark.parametrize(
    ("deeds", "labels"),
    [
        (["+no-repro"], ["no-repro"]),
        (["+confirmed-repro", "-confirmed-repro"], []),
        (["+needs-info"], ["needs-info", "confirmed-repro"]),
        (["+needs-decision"], ["needs-decision", "confirmed-repro"]),
        (["+no-repro", "-no-repro"], ["confirmed-repro"]),
    ],
)
async def test_what_a_person_did_with_a_label_stands(github, issue, publish, deeds, labels):
    issue.label("partial-repro", github.bot)
    for deed in deeds:
        (issue.label if deed[0] == "+" else issue.unlabel)(deed[1:])
    await publish(report())
    assert issue.labels == labels


async def test_a_renamed_label_replaces_the_one_with_the_default_name(issue, publish):
    await publish(report())
    issue.repository.files[PATH] = "labels: {reproduced: Confirmed}"
    await publish(report())
    assert issue.labels == ["Confirmed"]


async def test_the_names_that_were_read_serve_if_the_options_have_broken_since(issue, publish):
    issue.repository.files[PATH] = "labels: ["
    await publish(report(), labels=Labels(reproduced="Confirmed"))
    assert issue.labels == ["Confirmed"]


async def test_a_label_that_came_late_hides_the_area_too(issue, publish):
    issue.repository.labels["area: login"] = {}
    issue.label("security")
    await publish(report(reproduction=TEST, areas=[{"value": "area: login", "reason": "Cause."}]))
    assert "secret_trick" not in issue.comments[0].body
    assert issue.labels == ["security", "confirmed-repro"]


async def test_a_refused_reaction_stops_nothing(github, issue, thread_of):
    command = issue.add_comment("maintainer", "/triage")
    github.fail("/reactions", 404)
    await react(await thread_of(issue), command.id, "eyes")
    assert command.reactions == []
    await react(await thread_of(issue), command.id, "eyes")
    assert command.reactions == ["eyes"]
