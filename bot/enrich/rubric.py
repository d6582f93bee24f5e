"""Priority and effort, from what the runs showed. docs/classification.md has the same rubric."""

import re

from bot.issue.reading import Reading
from report_formats.model import Rating, Report, Verdict

_DATA_LOSS = re.compile(
    r"\bdata (?:loss|corruption)|\b(?:loses|corrupts|destroys) (?:\w+ )?(?:data|files?)\b", re.I
)
_COSMETIC = re.compile(r"\b(?:typo|misspel\w+|cosmetic|docstring|help text|wording)\b", re.I)
_SMALL_PATCH, _LARGE_PATCH = 20, 100  # Changed lines.


def priority(report: Report, reading: Reading) -> Rating | None:
    """None where nothing was shown either way: a guess would only have to be corrected."""
    if report.verdict is Verdict.ALREADY_FIXED:
        return Rating(value="Low", reason="It is already fixed on the default branch.")
    if report.verdict is Verdict.NOT_REPRODUCED:
        return Rating(value="Low", reason="The reported steps show the expected behaviour.")
    if not (report.verdict and report.verdict.confirms_bug):
        return None
    repeats = sum(related.kind == "duplicate" for related in report.related)
    came_back = any(related.kind == "regression" for related in report.related)
    rules = [
        (report.suspected_vulnerability, "Urgent", "and it may bear on security"),
        (_DATA_LOSS.search(reading.title), "Urgent", "and reported to lose data"),
        (report.introduced_by, "High", "and a regression: the test passes at an earlier commit"),
        (came_back, "High", "and an issue with the same failure was closed before"),
        (repeats >= 2, "High", f"and {repeats} other issues report the same failure"),
        (reading.says_hang, "High", "and reported to hang"),
        (_COSMETIC.search(reading.title) and not reading.errors, "Low", "but a matter of wording"),
        (True, "Medium", "and nothing marks it as more or less pressing than other bugs"),
    ]
    value, why = next((value, why) for holds, value, why in rules if holds)
    return Rating(value=value, reason=f"Confirmed, {why}.")


def effort(report: Report, reading: Reading) -> Rating | None:
    if report.verdict is Verdict.ALREADY_FIXED:
        return Rating(value="Low", reason="The fix exists.")
    if not (report.verdict and report.verdict.confirms_bug):
        return None
    if report.proposed_fix and report.proposed_fix.patch:
        return _of_patch(report.proposed_fix.patch)
    if reading.says_intermittent:
        return Rating(value="High", reason="It is reported to fail only some of the time.")
    cause = report.root_cause
    if not cause or not cause.locations or cause.confidence not in ("high", "medium"):
        return None
    if cause.confidence == "high":
        return Rating(
            value="Low", reason=f"The cause is pinned down in `{cause.locations[0].path}`."
        )
    return Rating(value="Medium", reason="The failing run points to a place, but no fix was tried.")


def _of_patch(patch: str) -> Rating:
    files = len(re.findall(r"^\+\+\+ ", patch, re.MULTILINE))
    lines = len(re.findall(r"^(?!\+\+\+ |--- )[-+]", patch, re.MULTILINE))
    value = "Low" if files <= 1 and lines <= _SMALL_PATCH else "Medium"
    if files > 3 or lines > _LARGE_PATCH:
        value = "High"
    size = f"{lines} line{'s' * (lines != 1)} in {files} file{'s' * (files != 1)}"
    return Rating(value=value, reason=f"A change of {size} turns the test green.")
