"""How a maintainer's ruling changes a report. No word of theirs confirms what no test has shown."""

from dataclasses import replace

from bot.config.options import Labels
from bot.config.scrub import Scrubber
from bot.config.settings import Settings
from bot.github.api.errors import RefusedError
from bot.github.api.models import Issue
from bot.github.read.rulings import read_closure, read_remark, read_ruling
from bot.github.read.thread import Thread
from bot.service.policy import Situation
from bot.triage.stored_test import stored_candidate
from report_formats.model import Report, Ruling, Verdict


def ruled(report: Report, ruling: Ruling | None, settings: Settings) -> Report:
    """The report under this ruling, in place of any that it was under."""
    found = report.own_verdict
    plain = report.model_copy(update={"verdict": found, "ruling": None})
    if ruling is None or found is None or ruling.label_verdict is found:
        return plain
    calls_it_a_bug = (
        ruling.label_verdict.confirms_bug if ruling.label_verdict else ruling.kind == "bug"
    )
    if calls_it_a_bug and found is Verdict.ALREADY_FIXED and report.created_at > ruling.at:
        return plain  # It was one, and has been fixed since.
    kind = "bug" if calls_it_a_bug and found is Verdict.AS_DESCRIBED else ruling.kind
    verdict = None
    if kind == "not_planned" or (kind == "bug" and found.confirms_bug):
        verdict = found
    elif kind == "bug" and found is Verdict.AS_DESCRIBED:
        verdict = Verdict.REPRODUCED if _shows_every_claim(plain) else Verdict.PARTIALLY_REPRODUCED
    elif kind == "intended" and found.shows_behaviour:
        verdict = Verdict.AS_DESCRIBED
    reason = Scrubber.for_settings(settings).text(ruling.reason)
    applied = ruling.model_copy(update={"kind": kind, "found": found, "reason": reason})
    return report.model_copy(update={"verdict": verdict, "ruling": applied})


async def with_ruling(report: Report, thread: Thread, now: Situation, settings: Settings) -> Report:
    """Under the issue's own ruling, or else that on an earlier report of the same behaviour."""
    return ruled(
        report, now.ruling or await _precedent(report, thread, now.config.labels), settings
    )


def _shows_every_claim(report: Report) -> bool:
    if not (test := stored_candidate(report)):
        return True
    verified = {claim.text for claim in report.claims if claim.status == "verified"}
    return not test.untested and all(check.claim in verified for check in test.checks)


async def _precedent(report: Report, thread: Thread, names: Labels) -> Ruling | None:
    found = report.own_verdict
    twins = [it.number for it in report.related if it.kind != "related"]
    if not (twins and found and (found.shows_behaviour or found is Verdict.INCONCLUSIVE)):
        return None
    if await read_remark(thread, await thread.comments()):
        return None  # A maintainer has spoken of this very issue.
    for number in twins:
        ruling = await _decision_on(number, thread, names)
        # With no test that shows the behaviour, all that is known is that it is a copy.
        if ruling and (found.shows_behaviour or ruling.kind == "not_planned"):
            return ruling.model_copy(update={"issue": number})
    return None


async def _decision_on(number: int, beside: Thread, names: Labels) -> Ruling | None:
    """What was decided of the behaviour. That one verdict was wrong says nothing of another."""
    try:
        issue = await beside.client.get(Issue, f"{beside.repository_path}/issues/{number}")
        if not issue.is_in(beside.repository):
            return None
        thread = replace(beside, issue=issue)
        ruling = await read_ruling(thread, await thread.comments(), names)
    except RefusedError:
        return None
    if ruling and ruling.kind == "intended":
        return ruling
    return await read_closure(thread) or (ruling if ruling and ruling.kind == "bug" else None)
