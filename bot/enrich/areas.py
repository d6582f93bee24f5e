"""The parts of the project that an issue is about, named by labels that the repository has."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from bot.enrich.label_names import area_name
from report_formats.model import Rating, Report

Paths = Mapping[str, Sequence[str]]  # `areas` in verdict.yml.


def area_labels(labels: Sequence[str] | None, paths: Paths) -> list[str]:
    """`labels` is None with no GitHub to ask, and verdict.yml is then taken at its word."""
    if labels is None:
        return list(paths)
    configured = {name.lower() for name in paths}
    return [label for label in labels if label.lower() in configured or area_name(label)]


def by_cause(report: Report, labels: Sequence[str], paths: Paths) -> Iterator[Rating]:
    """A place that only the text points to is too weak to label by."""
    cause = report.root_cause
    if not (cause and cause.locations and cause.confidence in ("high", "medium")):
        return
    path = cause.locations[0].path
    globs = {name.lower(): patterns for name, patterns in paths.items()}
    parts = {_squeeze(part) for part in PurePosixPath(path).with_suffix("").parts}
    for label in labels:
        if label.lower() in globs:
            holds = _matches(globs[label.lower()], path)
        else:
            holds = _squeeze(area_name(label) or "") in parts - {""}
        if holds:
            yield Rating(value=label, reason=f"The cause is in `{path}`.")


def by_template(text: str, labels: Sequence[str]) -> Iterator[Rating]:
    """An issue form's drop-down list becomes a heading, with the choices on the next line."""
    heading = (
        r"^#{2,4} [^\n]{0,60}\b(?:area|component|package|module)s?\b[^\n]{0,60}\n{1,3}(.{1,200})$"
    )
    answers = re.findall(heading, text, re.IGNORECASE | re.MULTILINE)
    chosen = {_squeeze(choice) for answer in answers for choice in answer.split(",")} - {""}
    for label in labels:
        if chosen & {_squeeze(label), _squeeze(area_name(label) or "")}:
            yield Rating(value=label, reason="The reporter chose it in the issue form.")


def _matches(globs: Sequence[str], path: str) -> bool:
    try:
        return GitIgnoreSpec.from_lines(globs).match_file(path)
    except ValueError:  # Git too lets a malformed pattern match nothing.
        return False


def _squeeze(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
