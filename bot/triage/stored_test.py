"""Keeps a confirmed bug's test in its report, so that a later run can repeat it."""

from typing import Any

from pydantic import TypeAdapter, ValidationError

from bot.verify.candidate import Candidate
from report_formats.model import Report

_CANDIDATE = TypeAdapter(Candidate)


def recipe(candidate: Candidate) -> dict[str, Any]:
    """All but the files, which the report holds already."""
    written: dict[str, Any] = _CANDIDATE.dump_python(
        candidate, mode="json", exclude={"files"}, exclude_defaults=True
    )
    return written


def stored_candidate(report: Report | None) -> Candidate | None:
    if not (report and report.reproduction and report.verdict and report.verdict.confirms_bug):
        return None
    test = report.reproduction
    try:
        return _CANDIDATE.validate_python({**test.recipe, "files": test.files})
    except ValidationError:
        return None  # The investigators then write the test anew.
