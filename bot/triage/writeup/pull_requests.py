"""Reviews the pull requests that name the issue, from their diffs. None is ever checked out."""

from collections.abc import Iterator, Mapping

from bot.investigators.protocol import Opinion
from bot.issue.snapshot import IssueSnapshot, LinkedPullRequest
from bot.search.diffs import hunks
from bot.workspace.layout import holds_tests
from bot.workspace.mirror import Mirror
from report_formats.model import PullRequestReview, RootCause

_NEAR_LINES = 10  # The branch's lines may have drifted from the base's.


def review_pull_requests(
    issue: IssueSnapshot,
    base: str,
    mirror: Mirror,
    cause: RootCause | None,
    opinions: Mapping[int, Opinion],
) -> list[PullRequestReview]:
    reviews = []
    for linked in issue.pull_requests:
        opinion = opinions.get(linked.number)
        facts = [*_standing(linked, mirror, base), *_diff(linked, cause)]
        reviews.append(
            PullRequestReview(
                **linked.model_dump(include={"number", "title", "url", "state"}),
                findings=[" ".join(facts), *(opinion.findings if opinion else ())],
                recommendation=opinion.recommendation if opinion else None,
            )
        )
    return reviews


def _standing(linked: LinkedPullRequest, mirror: Mirror, base: str) -> Iterator[str]:
    if linked.closes_issue:
        yield "It says that it fixes this issue."
    elif linked.linked_by_maintainer:
        yield "A maintainer linked it to this issue."
    else:
        yield "It only mentions this issue."
    if linked.merge_commit:
        where = "in" if mirror.contains(base, linked.merge_commit) else "not in"
        yield f"It was merged as `{linked.merge_commit[:7]}`, which is {where} the base."


def _diff(linked: LinkedPullRequest, cause: RootCause | None) -> Iterator[str]:
    if not linked.files:
        return
    if cause and cause.confidence in ("high", "medium"):
        place = cause.locations[0]
        near = any(
            hunk.old.start - _NEAR_LINES <= place.end_line
            and place.start_line <= hunk.old.stop + _NEAR_LINES
            for hunk in hunks(linked.patch).get(place.path, ())
        )
        if near:
            yield f"It changes the likely cause, in `{place.path}`."
        elif place.path in linked.files:
            yield f"It changes `{place.path}`, the file of the likely cause."
        else:
            yield f"It does not touch `{place.path}`, where the likely cause is."
    tests = [*filter(holds_tests, linked.files)]
    yield f"It adds or changes tests in `{tests[0]}`." if tests else "It adds no test."
