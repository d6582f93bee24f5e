"""The verdict labels, of which an issue carries at most one."""

from typing import NamedTuple

from bot.github.errors import RefusedError
from bot.github.models import Label
from bot.github.thread import Thread
from report_formats.model import Report, Verdict


class VerdictLabel(NamedTuple):
    name: str
    color: str
    description: str


_LABELS = {
    Verdict.REPRODUCED: VerdictLabel(
        "confirmed-repro", "b60205", "A test fails as reported, in two clean checkouts"
    ),
    Verdict.PARTIALLY_REPRODUCED: VerdictLabel(
        "partial-repro", "d93f0b", "A test confirms part of the report"
    ),
    Verdict.ALREADY_FIXED: VerdictLabel(
        "already-fixed", "0e8a16", "The bug is fixed on the default branch"
    ),
    Verdict.NOT_REPRODUCED: VerdictLabel(
        "no-repro", "c5def5", "A test of the reported steps shows the expected behaviour"
    ),
    Verdict.INCONCLUSIVE: VerdictLabel(
        "needs-info", "fbca04", "The reporter can supply what is missing"
    ),
}


def _label_for(report: Report) -> VerdictLabel | None:
    if report.verdict is None or (report.verdict is Verdict.INCONCLUSIVE and not report.questions):
        return None
    return _LABELS[report.verdict]


async def set_verdict_label(thread: Thread, report: Report) -> None:
    """Add and remove one by one: replacing the whole set would undo what people do meanwhile."""
    if report.verdict is None and report.supersedes is None:
        return  # Any verdict label here is a person's.
    wanted = _label_for(report)
    present = {label.name.lower(): label.name for label in thread.issue.labels}
    if wanted and wanted.name not in present:
        name = await _ensure_exists(thread, wanted)
        await thread.client.post(f"{thread.path}/labels", {"labels": [name]})
    for label in _LABELS.values():
        if label != wanted and label.name in present:
            await _remove(thread, present[label.name])


async def _ensure_exists(thread: Thread, wanted: VerdictLabel) -> str:
    """Return the label's name as the repository spells it."""
    path = f"{thread.repository_path}/labels"
    for label in await thread.client.pages(Label, path):
        if label.name.lower() == wanted.name:
            return label.name
    try:
        await thread.client.post(path, wanted._asdict())
    except RefusedError as error:
        if error.status != 422:  # The job of another issue has just created it.
            raise
    return wanted.name


async def _remove(thread: Thread, name: str) -> None:
    try:
        await thread.client.delete(thread.path + "/labels/{name}", name=name)
    except RefusedError as error:
        if error.status != 404:  # Someone has just removed it.
            raise
