"""Verdict's one comment on an issue."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from bot.github.errors import RefusedError, UnavailableError
from bot.github.marker import is_marked, marked_verdict, marker
from bot.github.models import Comment
from bot.github.thread import Thread
from bot.github.transport import ATTEMPTS
from report_formats.model import Verdict

_QUOTED_PART = re.compile(r"\s*<!-- verdict:(progress|notice) -->\n((?:>.*\n?)+)")


@dataclass(frozen=True)
class Parts:
    """The comment from top to bottom. Each part can change and leave the others as they are."""

    verdict: Verdict | None = None
    progress: str = ""
    notice: str = ""
    report: str = ""

    @classmethod
    def parse(cls, body: str | None) -> Self:
        rest, quoted = (body or "").replace("\r\n", "\n").partition("\n")[2], {}
        while part := _QUOTED_PART.match(rest):
            quoted[part[1]] = re.sub(r"(?m)^> ?", "", part[2]).strip()
            rest = rest[part.end() :]
        return cls(marked_verdict(body), **quoted, report=rest.strip())

    def body(self) -> str:
        """Empty when there is nothing to say."""
        quoted = [
            f"<!-- verdict:{name} -->\n" + re.sub(r"(?m)^", "> ", text)
            for name, text in (("progress", self.progress), ("notice", self.notice))
            if text
        ]
        pieces = [*quoted, self.report] if self.report else quoted
        return "\n\n".join([marker(self.verdict), *pieces]) if pieces else ""


async def read_own_comment(thread: Thread, login: str) -> Parts:
    comments = await _find(thread, login)
    return Parts.parse(comments[0].body if comments else None)


async def write_own_comment(thread: Thread, login: str, change: Callable[[Parts], Parts]) -> str:
    """Create, edit or delete the comment. Return its URL, which is empty if there is none.

    Creating has no idempotency key, so every attempt starts by looking for the comment.
    """
    for attempt in range(1, ATTEMPTS):
        try:
            return await _write(thread, login, change, look_again=attempt > 1)
        except UnavailableError:
            await thread.client.sleep(2**attempt)  # Time for a slow write to show up in the list.
    return await _write(thread, login, change, look_again=True)


async def _find(thread: Thread, login: str) -> list[Comment]:
    """By marker and by author, since anyone can paste the marker."""
    return [
        comment
        for comment in await thread.comments()
        if comment.user and comment.user.login.lower() == login.lower() and is_marked(comment.body)
    ]


async def _write(
    thread: Thread, login: str, change: Callable[[Parts], Parts], *, look_again: bool
) -> str:
    comments = await _find(thread, login)
    if login.endswith("[bot]"):  # A person's comments are never deleted.
        for double in comments[1:]:
            await _replace(thread, double, "")
    if comments:
        wanted = change(present := Parts.parse(comments[0].body))
        if wanted == present or await _replace(thread, comments[0], wanted.body()):
            return comments[0].html_url
    if not (body := change(Parts()).body()):
        return ""
    created = await thread.client.create(Comment, f"{thread.path}/comments", {"body": body})
    if look_again and len(await _find(thread, login)) > 1:  # An earlier attempt has landed late.
        return await _write(thread, login, change, look_again=False)
    return created.html_url


async def _replace(thread: Thread, comment: Comment, body: str) -> bool:
    """An empty body deletes it. Return whether it is still there."""
    path = f"{thread.repository_path}/issues/comments/{comment.id}"
    try:
        await (thread.client.patch(path, {"body": body}) if body else thread.client.delete(path))
    except RefusedError as error:
        if error.status == 404:
            return False
        raise
    return bool(body)
