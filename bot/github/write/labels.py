"""The verdict labels, of which an issue carries at most one."""

from collections.abc import Collection
from typing import NamedTuple

from bot.config.options import Labels
from bot.github.api.errors import RefusedError, tolerating
from bot.github.api.models import TimelineEvent
from bot.github.read.thread import Thread
from report_formats.model import Report, Verdict


class VerdictLabel(NamedTuple):
    name: str
    color: str
    description: str


def _labels(names: Labels) -> dict[Verdict, VerdictLabel]:
    return {
        Verdict.REPRODUCED: VerdictLabel(
            names.reproduced, "b60205", "A test fails as reported, in two clean checkouts"
        ),
        Verdict.PARTIALLY_REPRODUCED: VerdictLabel(
            names.partially_reproduced, "d93f0b", "A test confirms part of the report"
        ),
        Verdict.AS_DESCRIBED: VerdictLabel(
            names.as_described, "5319e7", "It does what the report says. Is that a fault?"
        ),
        Verdict.ALREADY_FIXED: VerdictLabel(
            names.already_fixed, "0e8a16", "The bug is fixed on the default branch"
        ),
        Verdict.NOT_REPRODUCED: VerdictLabel(
            names.not_reproduced,
            "c5def5",
            "A test of the reported steps shows the expected behaviour",
        ),
        Verdict.INCONCLUSIVE: VerdictLabel(
            names.needs_info, "fbca04", "The reporter can supply what is missing"
        ),
    }


def _label_for(report: Report, names: Labels) -> VerdictLabel | None:
    if report.verdict is None or (report.verdict is Verdict.INCONCLUSIVE and not report.questions):
        return None
    if report.ruling and report.ruling.kind != "bug":  # Nothing is left to decide, ask or mend.
        return None
    return _labels(names)[report.verdict]


def deciding_labels(names: Labels) -> dict[str, Verdict]:
    """By name, in lower case. The other two only ask for something, and overrule no verdict."""
    asking = (Verdict.AS_DESCRIBED, Verdict.INCONCLUSIVE)
    return {label.name.lower(): it for it, label in _labels(names).items() if it not in asking}


def _lower_names(names: Labels) -> set[str]:
    return {label.name.lower() for label in _labels(names).values()}


def is_own(events: list[TimelineEvent], login: str, *, is_recorded: bool) -> bool:
    """Whether the last of these changes was Verdict's.

    Under a person's token, only some record tells Verdict's doing from that person's.
    """
    if not events:
        return is_recorded
    actor = events[-1].actor
    return bool(actor and actor.login.lower() == login.lower() and (actor.is_bot or is_recorded))


async def set_verdict_label(
    thread: Thread, login: str, report: Report, names: Labels, said_before: Verdict | None
) -> None:
    """Add and remove one by one: replacing the whole set would undo what people do meanwhile.

    `said_before` is the verdict that the comment had. It is the record of which label was set.
    """
    if report.own_verdict is None and report.supersedes is None:
        return  # Any verdict label here is a person's.
    wanted = _label_for(report, names)
    keep = {wanted.name.lower()} if wanted else set()
    present = {label.name.lower(): label.name for label in thread.issue.labels}
    # The default names too, which an earlier run may have set before they were changed.
    others = (present.keys() & (_lower_names(names) | _lower_names(Labels()))) - keep
    if not others and keep <= present.keys():
        return

    # The comment is written first, so a second try finds the new verdict in it.
    earlier = filter(
        None, (said_before, report.supersedes, report.ruling.found if report.ruling else None)
    )
    recorded = {_labels(each)[it].name.lower() for it in earlier for each in (names, Labels())}
    theirs = await _decided_by_others(thread, login, recorded)
    overruled = others & theirs & deciding_labels(names).keys()
    if wanted and not (overruled or keep & (theirs | present.keys())):
        await _add(thread, wanted)
    for name in sorted(others - theirs):
        await remove_label(thread, present[name])


async def _decided_by_others(thread: Thread, login: str, recorded: Collection[str]) -> set[str]:
    """The labels, in lower case, that someone else was the last to set or remove."""
    try:
        timeline = await thread.timeline()
    except RefusedError:
        return {label.name.lower() for label in thread.issue.labels}
    last = {
        event.label.name.lower(): event
        for event in timeline
        if event.label and event.event in ("labeled", "unlabeled")
    }
    return {
        name
        for name, event in last.items()
        # Verdict adds the label of its verdict, and removes only the others.
        if not is_own([event], login, is_recorded=(name in recorded) == (event.event == "labeled"))
    }


async def _add(thread: Thread, wanted: VerdictLabel) -> None:
    if name := await ensure_label(thread, **wanted._asdict()):
        with tolerating(422):  # The issue has as many as it can hold.
            await thread.client.post(f"{thread.path}/labels", {"labels": [name]})


async def ensure_label(thread: Thread, name: str, **looks: str) -> str | None:
    """Return the label's name as the repository spells it, or None if someone archived it."""
    for label in await thread.repository_labels():
        if label.name.lower() == name.lower():
            return None if label.archived_at else label.name
    with tolerating(422):  # The job of another issue has just created it.
        await thread.client.post(f"{thread.repository_path}/labels", {"name": name, **looks})
    return name


async def remove_label(thread: Thread, name: str) -> None:
    with tolerating(404):  # Someone has just removed it.
        await thread.client.delete(thread.path + "/labels/{name}", name=name)
