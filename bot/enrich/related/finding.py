"""Which issues to show beside one, and why. None is better than noise."""

import time
from typing import Literal, NamedTuple

from bot.enrich.related.entries import digest
from bot.enrich.related.similarity import nearest
from bot.enrich.related.terms import weigh
from bot.issue.sensitivity import suspects_vulnerability
from bot.issue.snapshot import IssueSnapshot
from bot.store.issues import IndexedIssue, IssueIndex
from report_formats.model import RelatedIssue

SHOWN = 3
SIMILAR_ENOUGH = 0.5  # `benchmarks/duplicates.py` tells what other values would show.
_CANDIDATES = 10
_NEARLY_THE_SAME = 0.9
_FEWEST_COPIED_WORDS = 8  # Many issues say no more than "See the title".
_FEWEST_TERMS = 3  # Two issues that say only "Bug" are alike in every word, and in nothing else.


class RelatedEntry(NamedTuple):
    entry: IndexedIssue
    basis: Literal["observed", "quoted", "copied", "text"]
    similarity: float = 0


def similar(index: IssueIndex, issue: IssueSnapshot, terms: bytes) -> list[RelatedEntry]:
    """The issues that are nearest in wording, best first, however far they are."""
    found = nearest(index, terms, issue.number, _created(issue), _CANDIDATES)
    entries = index.get([number for number, _ in found])
    return [RelatedEntry(entries[n], "text", similarity) for n, similarity in found if n in entries]


def is_close(match: RelatedEntry, issue: IssueSnapshot, threshold: float = SIMILAR_ENOUGH) -> bool:
    """Bodies alone can be alike through a template or a list of versions, so titles must meet."""
    shared = weigh(issue.title, "").keys() & weigh(match.entry.title, "").keys()
    return match.similarity >= threshold and bool(shared)


def matches(
    index: IssueIndex, issue: IssueSnapshot, observed: str | None = None
) -> list[RelatedEntry]:
    """Those worth showing. `observed` is the signature of the failure that a run showed."""
    text = digest(issue.title, issue.body)
    failing = index.failing_with(observed, _CANDIDATES) if observed else []
    found = [
        RelatedEntry(entry, "observed")
        for entry in failing
        if issue.private or not _is_marked(entry)
    ]
    if quoted := text["quoted_failure"]:
        found += [RelatedEntry(entry, "quoted") for entry in index.quoting(quoted, _CANDIDATES)]
    # An issue that was closed as a duplicate only points to another.
    found.sort(key=lambda match: (match.entry.state_reason == "duplicate", match.entry.number))
    if len(weigh(text["title"], text["body"])) >= _FEWEST_TERMS:
        near = similar(index, issue, text["terms"])
        found += [_copied(it, text["body"]) or it for it in near if is_close(it, issue)]
    best: dict[int, RelatedEntry] = {}
    for match in found:
        if match.entry.number != issue.number:
            best.setdefault(match.entry.number, match)
    return list(best.values())[:SHOWN]


def _copied(match: RelatedEntry, body: str) -> RelatedEntry | None:
    """One changed word can make it another bug, so only the title may differ."""
    words = body.split()
    is_same = len(words) >= _FEWEST_COPIED_WORDS and words == match.entry.body.split()
    is_copy = is_same and match.similarity >= _NEARLY_THE_SAME
    return match._replace(basis="copied") if is_copy else None


def _is_marked(entry: IndexedIssue) -> bool:
    """It may have been marked as a vulnerability during its run, or with no report stored."""
    marks = IssueSnapshot(title=entry.title, body=entry.body, labels=tuple(entry.labels))
    return suspects_vulnerability(marks)


def describe(match: RelatedEntry, issue: IssueSnapshot, *, is_fixed: bool = False) -> RelatedIssue:
    """`is_fixed` says that the runs showed the bug to be gone, so that it is no regression."""
    entry = match.entry
    done_before = (
        entry.state == "closed"
        and entry.state_reason in (None, "completed")
        and (entry.closed or 0) < _created(issue)
    )
    same = {
        "observed": "Its test fails with the same error at the same place",
        "quoted": "It quotes the same error, raised at the same place",
        "copied": "It has the same text",
    }.get(match.basis)
    kind: Literal["duplicate", "regression", "related"]
    if same is None:
        kind, reason = "related", "Similar wording."
    elif done_before and not is_fixed:
        kind = "regression"
        reason = f"{same}, and it was closed before this was reported."
    elif (entry.created, entry.number) > (_created(issue), issue.number or 0):
        kind, reason = "related", f"{same}. It is the later report of the two."
    else:
        kind, reason = "duplicate", f"{same}."
    return RelatedIssue(
        number=entry.number,
        title=entry.title,
        url=f"{issue.repository_url}/issues/{entry.number}",
        state="open" if entry.state == "open" else "closed",
        kind=kind,
        reason=reason,
    )


def _created(issue: IssueSnapshot) -> int:
    return int(issue.created_at.timestamp() if issue.created_at else time.time())
