"""Keeps a failing test in its report, so that a later run can repeat it."""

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
    if not (report and report.reproduction and report.verdict and report.verdict.shows_behaviour):
        return None
    test = report.reproduction
    # Tests stored by the first release let any other error pass. This key has them without that.
    files = test.recipe.get("strict_files") or test.files
    try:
        return _CANDIDATE.validate_python({**test.recipe, "files": files})
    except ValidationError:
        return None  # The investigators then write the test anew.
