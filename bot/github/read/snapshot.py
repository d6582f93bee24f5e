"""Read an issue into the snapshot that the pipeline works from."""

from typing import Literal

from bot.github.api.errors import GitHubError
from bot.github.marker import is_verdicts
from bot.github.read.linked_pulls import read_linked_pulls
from bot.github.read.permissions import Maintainers
from bot.github.read.thread import Thread
from bot.issue.snapshot import Comment, IssueSnapshot
from handlers.payloads import User

_DELETED_ACCOUNT = "ghost"  # All deleted accounts share this login.


async def read_snapshot(thread: Thread) -> IssueSnapshot:
    issue, repository = thread.issue, thread.repository
    maintainers = Maintainers(thread)
    comments = [
        Comment(body=comment.body, role=await _role(comment.user, issue.user, maintainers))
        for comment in await thread.comments()
        # `verdict run --post` can leave a report under a person's name.
        if comment.body and not is_verdicts(comment.body)
        if not (comment.user and comment.user.is_bot)
    ]
    try:
        timeline = await thread.timeline()
    except GitHubError:
        timeline = None
    pull_requests, not_seen = await read_linked_pulls(thread, timeline or [], maintainers)
    if timeline is None:
        not_seen.append(
            "The issue's timeline could not be read, so pull requests that name it may be missing."
        )
    if maintainers.incomplete:
        not_seen.append(
            "GitHub did not say who maintains the repository, so maintainers' comments and links "
            "were given no more weight than anyone else's."
        )
    # After that note, which would otherwise be on every report that is made with no token.
    author_is_maintainer = issue.user is not None and await maintainers.include(issue.user.login)
    return IssueSnapshot(
        title=issue.title,
        body=issue.body or "",
        comments=tuple(comments),
        author_is_maintainer=author_is_maintainer,
        labels=tuple(label.name for label in issue.labels),
        type_name=issue.type.name if issue.type else None,
        pull_requests=tuple(pull_requests),
        created_at=issue.created_at,
        reopened=any(event.event == "reopened" for event in timeline or []),
        number=issue.number,
        url=issue.html_url,
        repository=repository.full_name,
        repository_url=repository.html_url,
        private=repository.private,
        not_seen=tuple(not_seen),
    )


async def _role(
    writer: User | None, author: User | None, maintainers: Maintainers
) -> Literal["author", "maintainer", "other"]:
    if writer is None or writer.login == _DELETED_ACCOUNT:
        return "other"
    if author and writer.login == author.login:
        return "author"
    return "maintainer" if await maintainers.include(writer.login) else "other"
