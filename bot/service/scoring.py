"""Notes what the maintainers made of an issue, for the scorecard."""

import asyncio

from bot.config.scrub import Scrubber
from bot.github.read.linked_pulls import read_linked_pulls
from bot.github.read.permissions import Maintainers
from bot.github.read.rulings import read_closure, read_remark
from bot.github.read.thread import Thread
from bot.service.access import IssueAccess
from bot.service.policy import Situation
from bot.store.reports import Reports
from bot.store.scores import Scores
from report_formats.model import Ruling, Verdict
from report_formats.scorecard import Stance

_DEEDS = {
    "wrong": "withdrew it",
    "intended": "said that the behaviour is intended",
    "bug": "said that it is a bug",
    "not_planned": "closed the issue as not planned",
}


async def note_stance(access: IssueAccess, thread: Thread, now: Situation) -> None:
    home, number = thread.repository.id, thread.issue.number
    scores, reports = Scores(access.engine, home), Reports(access.engine)
    if not (verdicts := await asyncio.to_thread(scores.verdicts, number)):
        return
    ruling = now.ruling or await read_closure(thread)
    ruling = ruling or await read_remark(thread, await thread.comments())
    for shadow, verdict in verdicts.items():
        stance, note = _stance(ruling) if ruling else (None, "")
        if stance is Stance.BUG and verdict is Verdict.ALREADY_FIXED:
            stored = await asyncio.to_thread(reports.get, home, number, shadow=shadow)
            if not (stored and stored.report.ruling):  # What was a bug can have been fixed.
                stance, note = None, ""
        elif not stance and verdict is Verdict.NOT_REPRODUCED and await _was_mended(thread):
            stance, note = Stance.BUG, "A merged change closed the issue."
        note = Scrubber.for_settings(access.settings).text(note)
        await asyncio.to_thread(scores.note_stance, number, shadow=shadow, stance=stance, note=note)


def _stance(ruling: Ruling) -> tuple[Stance, str]:
    if said := ruling.label_verdict:
        stance = Stance.BUG if said.confirms_bug else Stance(said.value)
        return stance, f"`{ruling.by}` labelled the issue `{ruling.label}`."
    reason = f": {ruling.reason}" if ruling.reason else "."
    return Stance(ruling.kind), f"`{ruling.by}` {_DEEDS[ruling.kind]}{reason}"


async def _was_mended(thread: Thread) -> bool:
    if thread.issue.state != "closed":
        return False
    timeline = await thread.timeline()
    if any(event.event == "closed" and event.commit_id for event in timeline):
        return True
    pulls, _ = await read_linked_pulls(thread, timeline, Maintainers(thread))
    return any(pull.state == "merged" and pull.closes_issue for pull in pulls)
