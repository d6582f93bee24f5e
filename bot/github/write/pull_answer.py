"""Verdict's one comment on what a pull request does to an issue's test."""

from bot.github.api.client import Client
from bot.github.api.errors import tolerating
from bot.github.api.models import IssueComment
from bot.github.marker import marked_update, update_marker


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
    topic, path = f"test_of_{pull}", f"{repository_path}/issues"
    data = {"body": f"{update_marker(topic, value)}\n\n{text}"}

    async def look_and_write() -> str:
        for comment in await client.pages(IssueComment, f"{path}/{number}/comments"):
            is_own = comment.user and comment.user.login.lower() == login.lower()
            if is_own and marked_update(comment.body, topic):
                with tolerating(404):
                    if comment.body != data["body"]:
                        await client.patch(f"{path}/comments/{comment.id}", data)
                    return comment.html_url
        return (await client.create(IssueComment, f"{path}/{number}/comments", data)).html_url

    return await client.persist(look_and_write)
