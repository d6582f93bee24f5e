import pytest

from bot.github.api.errors import GoneError, RefusedError
from bot.github.read.thread import find_thread, origin_of


async def test_a_renamed_repository_keeps_its_mirror(client, repository, issue, settings, github):
    before = origin_of((await find_thread(client, "acme/widgets", 1)).repository, settings, None)
    repository.rename("acme/gadgets")
    thread = await find_thread(client, "acme/widgets", 1, repository_id=repository.id)
    after = origin_of(thread.repository, settings, None)
    assert thread.path == "/repos/acme/gadgets/issues/1"
    assert (after.key, after.url) == (before.key, f"{github.url}/acme/gadgets.git")


async def test_another_repository_under_the_old_name_is_left_alone(client, github, repository):
    repository.rename("acme/gadgets")
    github.add_repository("acme/widgets").add_issue()
    with pytest.raises(GoneError, match="another repository"):
        await find_thread(client, "acme/widgets", 1, repository_id=repository.id)


async def test_a_transferred_issue_is_not_followed(github, issue, thread_of):
    issue.moved_to = github.add_repository("acme/other").add_issue()
    with pytest.raises(GoneError, match=r"transferred\. Use https://.*/acme/other/issues/1"):
        await thread_of(issue)


@pytest.mark.parametrize(
    ("path", "message"), [("", "Gone"), ("/issues/1", "API version 2026-03-10 is not supported")]
)
async def test_a_retired_api_version_is_no_deleted_issue(github, issue, thread_of, path, message):
    github.fail(f"GET /repos/acme/widgets{path}$", 410, message=message)
    with pytest.raises(RefusedError, match="Upgrade Verdict") as caught:
        await thread_of(issue)
    assert not isinstance(caught.value, GoneError)
    issue.delete()
    with pytest.raises(GoneError, match="was deleted"):
        await thread_of(issue)
