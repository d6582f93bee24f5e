"""Lists of reports, and of repositories, as web pages."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date

from report_formats import theme
from report_formats.document import Link, printable, words
from report_formats.model import Verdict
from report_formats.placing import TYPE_NAMES
from report_formats.scorecard import Score, Scorecard, Sequel

_WITHDRAWN = "withdrawn"
_HEADINGS = {it.value: it.heading for it in Verdict} | {_WITHDRAWN: "WITHDRAWN"} | TYPE_NAMES
_PRIORITIES = ("Urgent", "High", "Medium", "Low")


@dataclass(frozen=True)
class Entry:
    url: str
    number: int
    title: str
    outcome: str  # The verdict, or the type of an issue that has none.
    priority: str | None
    areas: Sequence[str]
    day: date


@dataclass(frozen=True)
class ListedRepository:
    """A repository that has reports."""

    url: str
    name: str
    reports: int


def outcome_of(verdict: Verdict | None, issue_type: str) -> str:
    """A bug report lacks a verdict only if a maintainer has taken it away."""
    return verdict.value if verdict else _WITHDRAWN if issue_type == "bug" else issue_type


def reports(
    repository: str,
    entries: Sequence[Entry],
    *,
    scores: Sequence[Score] = (),
    index: str | None = None,
    account: Link | None = None,
) -> str:
    """One row for each entry, with filters. Without scripts, the whole list is shown."""
    return theme.render(
        "reports",
        script=_script(),
        repository=printable(repository),
        entries=entries,
        filters={
            "verdict": _choices((it.outcome for it in entries), list(_HEADINGS)),
            "priority": _choices((_priority(it) for it in entries if it.priority), _PRIORITIES),
            "area": _choices((area for it in entries for area in set(_areas(it))), ()),
        },
        facets=_facets,
        priority=_priority,
        areas=_areas,
        headings=_HEADINGS,
        words=words,
        index=index,
        account=account,
        scorecard=Scorecard(scores) if scores else None,
        sequels=list(Sequel),
        urls={entry.number: entry.url for entry in entries},
    )


def repositories(shelves: Sequence[ListedRepository], account: Link | None = None) -> str:
    return theme.render("repositories", shelves=shelves, account=account, printable=printable)


def policy() -> str:
    return theme.policy(_script())


def _script() -> str:
    return theme.asset("filters.js")


def _priority(entry: Entry) -> str:
    return printable(entry.priority or "").capitalize()


def _areas(entry: Entry) -> list[str]:
    return [printable(area) for area in entry.areas if area]


def _facets(entry: Entry) -> str:
    """The values that each filter accepts the row for, in the filters' order."""
    return json.dumps([[entry.outcome], [_priority(entry)], _areas(entry)], separators=(",", ":"))


def _choices(values: Iterable[str], order: Sequence[str]) -> list[tuple[str, int]]:
    """Each value with its count: those of `order` first, the rest by name."""
    rank = {value: place for place, value in enumerate(order)}
    return sorted(Counter(values).items(), key=lambda it: (rank.get(it[0], len(rank)), it[0]))
