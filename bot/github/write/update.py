"""A short new comment, for news that people must get. GitHub notifies nobody of an edit."""

from bot.github.api.client import Client
from bot.github.api.models import IssueComment
from bot.github.marker import marked_update, update_marker


async def post_update(
    client: Client, path: str, login: str, *, topic: str, value: str, text: str
) -> None:
    """On the issue or pull request at `path`, unless the last update on `topic` had this value."""

    async def look_and_create() -> None:
        comments = await client.pages(IssueComment, f"{path}/comments")
        own = (
            it for it in reversed(comments) if it.user and it.user.login.lower() == login.lower()
        )
        if next(filter(None, (marked_update(it.body, topic) for it in own)), None) != value:
            body = f"{update_marker(topic, value)}\n\n{text}"
            await client.create(IssueComment, f"{path}/comments", {"body": body})

    await client.persist(look_and_create)
