"""The pull requests of an issue's own repository that mention or close it."""

from contextlib import suppress

from bot.github.api.errors import GitHubError
from bot.github.api.models import ChangedFile, PullRequest, TimelineEvent
from bot.github.read.closing_links import ClosingLinks, read_closing_links
from bot.github.read.mentions import mentions_in_timeline, says_it_closes, search_open_mentions
from bot.github.read.permissions import Maintainers
from bot.github.read.thread import Thread
from bot.issue.snapshot import LinkedPullRequest

_MOST_PULLS = 20  # Anyone can mention an issue, and each mention costs two requests or more.
_LONGEST_PATCH = 60_000


async def read_linked_pulls(
    thread: Thread, timeline: list[TimelineEvent], maintainers: Maintainers
) -> tuple[list[LinkedPullRequest], list[str]]:
    """Return them with a sentence for each thing that GitHub would not show."""
    not_seen = []
    links: ClosingLinks | None = None
    try:
        links = await read_closing_links(thread)
    except GitHubError:
        not_seen.append(
            "GitHub's GraphQL API was not available, so a linked pull request may be missing."
        )
    if links and not links.is_whole:
        not_seen.append(
            "GitHub's GraphQL API gave no whole answer, so a linked pull request may be missing."
        )
    found: set[int] = set()
    searched_all = False
    with suppress(GitHubError):
        found, searched_all = await search_open_mentions(thread)
    if not searched_all:
        not_seen.append(
            "GitHub's search gave no whole answer, so open pull requests may be missing."
        )

    closing = links.numbers if links else set()
    mentions = found | mentions_in_timeline(thread, timeline)
    numbers = sorted(closing | mentions, key=lambda number: (number not in closing, -number))
    if len(numbers) > _MOST_PULLS:
        not_seen.append(f"Only {_MOST_PULLS} of {len(numbers)} linked pull requests were read.")

    pulls = []
    for number in sorted(numbers[:_MOST_PULLS]):
        path = f"{thread.repository_path}/pulls/{number}"
        try:
            pull = await thread.client.get(PullRequest, path)
            files = await thread.client.pages(ChangedFile, f"{path}/files")
            merge_commit = await _merge_commit(thread, number) if pull.merged else None
        except GitHubError:
            not_seen.append(f"Pull request {number} is linked to the issue but could not be read.")
            continue
        linker = links.linked_by.get(number) if links else None
        pulls.append(
            LinkedPullRequest(
                number=number,
                title=pull.title,
                url=pull.html_url,
                state="merged" if pull.merged else pull.state,
                merge_commit=merge_commit,
                closes_issue=number in closing
                or _has_closed(merge_commit, timeline)
                or (not (links and links.is_whole) and says_it_closes(pull, thread)),
                linked_by_maintainer=linker is not None and await maintainers.include(linker),
                files=tuple(file.filename for file in files),
                patch=_unified_diff(files),
            )
        )
    return pulls, not_seen


async def _merge_commit(thread: Thread, number: int) -> str | None:
    """REST names it only in the pull request's timeline, which needs no token as GraphQL does."""
    path = f"{thread.repository_path}/issues/{number}/timeline"
    events = await thread.client.pages(TimelineEvent, path)
    return next((event.commit_id for event in events if event.event == "merged"), None)


def _has_closed(merge_commit: str | None, timeline: list[TimelineEvent]) -> bool:
    """Whether a keyword in the message of its merge commit closed the issue."""
    commits = {event.commit_id for event in timeline if event.event == "closed" and event.commit_id}
    return merge_commit in commits


def _unified_diff(files: list[ChangedFile]) -> str:
    """Whole files only. One that does not fit, such as a lockfile, leaves room for the rest."""
    diff = ""
    for file in files:
        part = f"--- a/{file.previous_filename or file.filename}\n+++ b/{file.filename}\n"
        part += f"{file.patch}\n"
        if file.patch and len(diff) + len(part) <= _LONGEST_PATCH:
            diff += part
    return diff
