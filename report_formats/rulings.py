"""The first screen of a report on which a maintainer has had the last word."""

from report_formats.document import Block, Code, Line, Paragraph, Strong, code, link, paragraphs
from report_formats.model import Report, Ruling

_DEEDS = {
    "wrong": "withdrew the verdict",
    "intended": "decided that it is intended",
    "bug": "decided that it is a bug",
    "not_planned": "closed it as not planned",
}
_NEXT_STEPS: dict[str, Line] = {
    "wrong": ["Verdict leaves this issue alone until a maintainer comments ", Code("/triage"), "."],
    "label": ["The verdict stays withdrawn while the issue has that label."],
    "intended": ["This issue can be closed."],
    "not_planned": ["This issue can be closed as a duplicate."],
}
_OTHERWISE: Line = [
    " If this one is different, a maintainer can say so with ",
    Code("/triage wrong"),
    ".",
]


def heading(ruling: Ruling) -> str:
    """In place of a verdict that no longer stands."""
    return "WITHDRAWN" if ruling.kind in ("wrong", "label") else "OVERRULED"


def only_agrees(report: Report) -> bool:
    """Whether the ruling leaves the report's own first screen true."""
    ruling = report.ruling
    return ruling is not None and ruling.kind == "bug" and ruling.found is report.verdict


def decision(ruling: Ruling) -> list[Block]:
    """Who decided what, and why. A login is shown as code, so that it mentions nobody."""
    deed: Line = [link(_DEEDS.get(ruling.kind, ""), ruling.url)]
    if ruling.label:
        deed = ["labelled it ", code(ruling.label)]
    where = [f"Issue {ruling.issue} reports the same. "] if ruling.issue else []
    follows = " This report follows that." if ruling.issue else ""
    line: Line = [Strong("Decision:"), " ", *where, code(ruling.by), " ", *deed, f".{follows}"]
    return [Paragraph(line), *paragraphs(ruling.reason, "Reason:")]


def opening(report: Report, ruling: Ruling) -> list[Block]:
    step = _NEXT_STEPS.get(ruling.kind, [])
    if ruling.kind == "bug" and report.verdict:
        step = ["Keep the test below with the fix."]
    if ruling.issue:
        step = [*step, *_OTHERWISE]
    next_step: list[Block] = [Paragraph([Strong("Next step:"), " ", *step])] if step else []
    return [*decision(ruling), *paragraphs(_evidence(report, ruling)), *next_step]


def _evidence(report: Report, ruling: Ruling) -> str:
    if report.verdict and report.verdict.shows_behaviour:
        claim = next((it.text for it in report.claims if it.status == "verified"), "")
        return f"{claim} A test shows the reported behaviour in two clean checkouts."
    if ruling.found and not report.verdict:
        return f"Verdict had said {ruling.found.heading}. What it found is kept below, as a record."
    return ""
