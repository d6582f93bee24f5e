"""Signatures by which two issues are known to be about one failure: the error and its place."""

import re
from pathlib import PureWindowsPath

from bot.issue.reading import Reading
from bot.verify.signature import normalise
from report_formats.model import Report

# A stack that ends here says where the reporter's script or a runtime is, and no more.
_NOWHERE = re.compile(r"^<|^node:|^internal/|ipython-input|\bREPL\d*$")
_NAMELESS = re.compile(r"^$|<module>|<anonymous>|^main$")
_COMMONPLACE = re.compile(
    r"\W|\b(?:assert\w*|expected|values?|to|be|is|not|strictly|deep(?:ly)?|equal|true|false|none"
    r"|null|undefined|0|1)\b",
    re.IGNORECASE,
)
_CHARACTERS = 200


def quoted_failure(reading: Reading) -> str | None:
    """Of the stack trace in an issue. Line numbers are left out, since releases shift them."""
    error = next(iter(reading.errors), None)
    if error is None or not error.message:
        return None
    places = [
        f"{PureWindowsPath(frame.path).name}:{frame.function}"  # It takes either slash.
        for frame in error.frames
        if not (_NOWHERE.search(frame.path) or _NAMELESS.search(frame.function))
    ]
    # Two frames, because the innermost is often a helper that raises for many callers.
    return _signature(f"{error.kind}: {error.message}", *places[-2:]) if places else None


def observed_failure(report: Report) -> str | None:
    """Of the test that Verdict ran, if it failed as reported."""
    cause, runs = report.root_cause, report.verification.runs if report.verification else []
    failure = next((run.failure for run in runs if run.failure), None)
    if not (report.own_verdict and report.own_verdict.shows_behaviour and failure):
        return None
    located = cause.locations[:1] if cause and cause.confidence in ("high", "medium") else []
    places = [f"{place.path}:{place.symbol or place.start_line}" for place in located]
    # A wrong value often points to no place, and any call could fail with `assert False`.
    if not (places and _COMMONPLACE.sub("", failure)):
        places += [claim.text for claim in report.claims[:1]]
    return _signature(failure, *places) if places else None


def _signature(error: str, *places: str) -> str:
    return " @ ".join(part[:_CHARACTERS] for part in (normalise(error), *places))
