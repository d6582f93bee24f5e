"""Verdict's one comment on an issue."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

from bot.github.api.errors import GitHubError, tolerating
from bot.github.api.models import IssueComment
from bot.github.marker import is_disclosed, is_marked, marked_verdict, marker
from bot.github.read.thread import Thread
from report_formats.model import Verdict

log = logging.getLogger(__name__)

_QUOTED_PART = re.compile(r"\s*<!-- verdict:(progress|notice) -->\n((?:>.*\n?)+)")


@dataclass(frozen=True)
class CommentParts:
    """The comment from top to bottom. Each part can change and leave the others as they are."""

    verdict: Verdict | None = None
    progress: str = ""
    notice: str = ""
    report: str = ""
    disclosed: bool = False

    @classmethod
    def parse(cls, body: str | None) -> Self:
        rest, quoted = (body or "").replace("\r\n", "\n").partition("\n")[2], {}
        while part := _QUOTED_PART.match(rest):
            quoted[part[1]] = re.sub(r"(?m)^> ?", "", part[2]).strip()
            rest = rest[part.end() :]
        return cls(
            marked_verdict(body), **quoted, report=rest.strip(), disclosed=is_disclosed(body)
        )

    def body(self) -> str:
        """Empty when there is nothing to say."""
        quoted = [
            f"<!-- verdict:{name} -->\n" + re.sub(r"(?m)^", "> ", text)
            for name, text in (("progress", self.progress), ("notice", self.notice))
            if text
        ]
        pieces = [*quoted, self.report] if self.report else quoted
        first = marker(self.verdict, disclosed=self.disclosed)
        return "\n\n".join([first, *pieces]) if pieces else ""


def own_comments(comments: list[IssueComment], login: str) -> list[IssueComment]:
    """By marker and by author, since anyone can paste the marker."""
    marked = (comment for comment in comments if is_marked(comment.body))
    return [it for it in marked if it.user and it.user.login.lower() == login.lower()]


async def write_own_comment(
    thread: Thread, login: str, change: Callable[[CommentParts], CommentParts]
) -> str:
    """Create, edit or delete the comment. Return its URL, which is empty if there is none.

    Creating has no idempotency key, so every attempt starts by looking for the comment.
    """
    return await thread.client.persist(partial(_write, thread, login, change, look_again=True))


async def _find(thread: Thread, login: str) -> list[IssueComment]:
    return own_comments(await thread.comments(), login)


async def _write(
    thread: Thread, login: str, change: Callable[[CommentParts], CommentParts], *, look_again: bool
) -> str:
    comments = await _find(thread, login)
    if login.endswith("[bot]"):  # A person's comments are never deleted.
        for double in comments[1:]:
            await _replace(thread, double, "")
    if comments:
        wanted = change(present := CommentParts.parse(comments[0].body))
        if wanted == present or await _replace(thread, comments[0], wanted.body()):
            return comments[0].html_url
    if not (body := change(CommentParts()).body()):
        return ""
    created = await thread.client.create(IssueComment, f"{thread.path}/comments", {"body": body})
    if look_again and len(await _find(thread, login)) > 1:  # An earlier attempt has landed late.
        return await _write(thread, login, change, look_again=False)
    return created.html_url


async def _replace(thread: Thread, comment: IssueComment, body: str) -> bool:
    """An empty body deletes it. Return whether it is still there."""
    path = f"{thread.repository_path}/issues/comments/{comment.id}"
    with tolerating(404):
        await (thread.client.patch(path, {"body": body}) if body else thread.client.delete(path))
        return bool(body)
    return False


async def react(thread: Thread, comment_id: int, reaction: str) -> None:
    """It is a courtesy, so the work goes on without it."""
    path = f"{thread.repository_path}/issues/comments/{comment_id}/reactions"
    try:
        await thread.client.post(path, {"content": reaction})
    except GitHubError as error:
        log.info("Could not react to the command. %s", error)
