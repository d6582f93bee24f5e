"""Verdict's one comment on what a pull request does to an issue's test."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext

from bot.github.api.client import Client
from bot.github.api.errors import tolerating
from bot.github.api.models import IssueComment
from bot.github.marker import marked_update, update_marker, update_topic
from bot.github.read.mentions import mentions_in_timeline
from bot.github.read.thread import Thread
from report_formats.tested_change import without_details

_TOPIC = "test_of_"


async def write_pull_answer(
    client: Client,
    repository_path: str,
    number: int,
    login: str,
    *,
    pull: int,
    value: str,
    text: str,
) -> str:
    """Create or edit it under the issue or pull request `number`, and return its URL."""
    topic, path = f"{_TOPIC}{pull}", f"{repository_path}/issues"
    data = {"body": f"{update_marker(topic, value)}\n\n{text}"}

    async def look_and_write() -> str:
        for comment in await client.pages(IssueComment, f"{path}/{number}/comments"):
            if _is_by(comment, login) and marked_update(comment.body, topic):
                with tolerating(404):
                    if comment.body != data["body"]:
                        await client.patch(f"{path}/comments/{comment.id}", data)
                    return comment.html_url
        return (await client.create(IssueComment, f"{path}/{number}/comments", data)).html_url

    return await client.persist(look_and_write)


async def retract_pull_answers(
    thread: Thread, login: str, pull_client: Callable[[], AbstractAsyncContextManager[Client]]
) -> None:
    """Take the output of the issue's test out of each answer. Safe to repeat.

    An answer links its issue, so the issue's timeline names every pull request that has one.
    """
    path, issue = f"{thread.repository_path}/issues", thread.issue
    for number in [issue.number, *sorted(mentions_in_timeline(thread, await thread.timeline()))]:
        for comment in await thread.client.pages(IssueComment, f"{path}/{number}/comments"):
            if not (_is_by(comment, login) and update_topic(comment.body).startswith(_TOPIC)):
                continue
            if (body := without_details(comment.body or "", issue.html_url)) != comment.body:
                writer = nullcontext(thread.client) if number == issue.number else pull_client()
                async with writer as client:
                    with tolerating(404):
                        await client.patch(f"{path}/comments/{comment.id}", {"body": body})


def _is_by(comment: IssueComment, login: str) -> bool:
    return comment.user is not None and comment.user.login.lower() == login.lower()
