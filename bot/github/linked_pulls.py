"""The pull requests of an issue's own repository that mention or close it."""

import re

from bot.github.closing_links import ClosingLinks, read_closing_links
from bot.github.errors import GitHubError
from bot.github.models import ChangedFile, PullRequest, TimelineEvent
from bot.github.permissions import Maintainers
from bot.github.thread import Thread
from bot.triage.snapshot import LinkedPullRequest

_MOST_PULLS = 20  # Anyone can mention an issue, and each mention costs two requests or more.


async def read_linked_pulls(
    thread: Thread, maintainers: Maintainers
) -> tuple[list[LinkedPullRequest], list[str]]:
    """Return them with a sentence for each thing that GitHub would not show."""
    not_seen = []
    timeline: list[TimelineEvent] = []
    links: ClosingLinks | None = None
    try:
        timeline = await thread.client.pages(TimelineEvent, f"{thread.path}/timeline")
    except GitHubError:
        not_seen.append(
            "The issue's timeline could not be read, so pull requests that mention it were missed."
        )
    try:
        links = await read_closing_links(thread)
    except GitHubError:
        not_seen.append(
            "GitHub's GraphQL API was not available, so pull requests linked by hand were missed."
        )

    closing = links.numbers if links else set()
    numbers = sorted(closing | _mentions(thread, timeline), key=lambda n: (n not in closing, -n))
    if len(numbers) > _MOST_PULLS:
        not_seen.append(f"Only {_MOST_PULLS} of {len(numbers)} linked pull requests were read.")

    pulls = []
    for number in sorted(numbers[:_MOST_PULLS]):
        path = f"{thread.repository_path}/pulls/{number}"
        try:
            pull = await thread.client.get(PullRequest, path)
            files = await thread.client.pages(ChangedFile, f"{path}/files")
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
                merge_commit=pull.merge_commit_sha if pull.merged else None,
                closes_issue=_has_closed(pull, timeline)
                or (number in closing if links else _says_it_closes(pull, thread)),
                linked_by_maintainer=linker is not None and await maintainers.include(linker),
                files=tuple(file.filename for file in files),
            )
        )
    return pulls, not_seen


def _mentions(thread: Thread, timeline: list[TimelineEvent]) -> set[int]:
    """Those from other repositories are left out: they may be private, and are not trusted."""
    sources = (e.source.issue for e in timeline if e.event == "cross-referenced" and e.source)
    return {
        source.number
        for source in sources
        if source and source.pull_request is not None and source.is_in(thread.repository)
    }


def _has_closed(pull: PullRequest, timeline: list[TimelineEvent]) -> bool:
    """Whether a keyword in the message of its merge commit closed the issue."""
    commits = {event.commit_id for event in timeline if event.event == "closed" and event.commit_id}
    return bool(pull.merged) and pull.merge_commit_sha in commits


def _says_it_closes(pull: PullRequest, thread: Thread) -> bool:
    """GitHub's rule for closing keywords, for when GitHub cannot be asked."""
    number = thread.issue.number
    names = (f"#{number}", f"{thread.repository.full_name}#{number}", thread.issue.html_url)
    pattern = rf"\b(close[sd]?|fix(e[sd])?|resolve[sd]?):? +({'|'.join(map(re.escape, names))})\b"
    return pull.base.ref == thread.repository.default_branch and bool(
        re.search(pattern, pull.body or "", re.IGNORECASE)
    )
