"""Verdict's one comment on an issue."""

from collections.abc import Callable

from bot.github.errors import RefusedError, UnavailableError
from bot.github.marker import is_marked
from bot.github.models import Comment
from bot.github.thread import Thread
from bot.github.transport import ATTEMPTS


async def find_own_comment(thread: Thread, login: str) -> Comment | None:
    """By marker and by author, since anyone can paste the marker."""
    for comment in await thread.comments():
        if comment.user and comment.user.login.lower() == login.lower() and is_marked(comment.body):
            return comment
    return None


async def write_own_comment(
    thread: Thread, login: str, compose: Callable[[str | None], str]
) -> str:
    """Create or edit the comment and return its URL. `compose` is given its present text.

    Creating has no idempotency key, so every attempt starts by looking for the comment.
    """
    for attempt in range(1, ATTEMPTS):
        try:
            return await _write(thread, login, compose)
        except UnavailableError:
            await thread.client.sleep(2**attempt)  # Time for a slow write to show up in the list.
    return await _write(thread, login, compose)


async def _write(thread: Thread, login: str, compose: Callable[[str | None], str]) -> str:
    comment = await find_own_comment(thread, login)
    if comment and await _edit(thread, comment, compose(comment.body)):
        return comment.html_url
    created = await thread.client.create(
        Comment, f"{thread.path}/comments", {"body": compose(None)}
    )
    return created.html_url


async def _edit(thread: Thread, comment: Comment, body: str) -> bool:
    """Return False if the comment has just been deleted."""
    if body != comment.body:
        path = f"{thread.repository_path}/issues/comments/{comment.id}"
        try:
            await thread.client.patch(path, {"body": body})
        except RefusedError as error:
            if error.status == 404:
                return False
            raise
    return True
