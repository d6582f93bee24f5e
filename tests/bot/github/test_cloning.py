"""Fetching a private repository over HTTP, from `git http-backend`."""

import pytest

from bot.github.read.thread import origin_of
from bot.workspace.git import GitError
from bot.workspace.workspace import open_workspace
from tests.fake_github.deployment import leaked
from tests.support.repos import Repo


@pytest.fixture
async def origin_with(repository, issue, thread_of, settings, tmp_path):
    repository.private, repository.code = True, tmp_path / "code"
    Repo(repository.code).commit({"README.md": "Private"}, tag="v1")
    thread = await thread_of(issue)
    return lambda token: origin_of(thread.repository, settings, token)


async def test_the_token_authenticates_and_is_in_no_file(
    app, github, repository, settings, origin_with
):
    token = await app.clone_token(github.installation_id, repository.id)
    assert origin_with(token).url == f"{github.url}/acme/widgets.git"
    with open_workspace(settings, origin_with(token)) as space:
        assert space.base.read("README.md") == "Private"
        assert [tag.name for tag in space.mirror.tags()] == ["v1"]
        target = settings.data_dir / "checkout"
        with space.mirror.checked_out(space.base.commit, target, objects_at="/"):
            pass
        assert leaked([token], settings.data_dir) == []
    assert leaked([token, "Private"], settings.data_dir) == ["Private"]


async def test_a_token_for_another_repository_is_refused_and_never_shown(
    app, github, settings, origin_with
):
    token = await app.clone_token(github.installation_id, github.add_repository("acme/other").id)
    with (
        pytest.raises(GitError, match="Check its address and your access") as caught,
        open_workspace(settings, origin_with(token)),
    ):
        pass
    assert token not in str(caught.value)
    assert leaked([token], settings.data_dir) == []
