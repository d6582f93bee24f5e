"""Submodules from the fake GitHub, over git's own protocol."""

import asyncio

import pytest

from bot.config.settings import Settings
from bot.github.api.models import Repository
from bot.github.read.thread import origin_of
from bot.support.errors import VerdictError
from bot.workspace.origin import Hosting
from bot.workspace.workspace import open_workspace
from tests.support.repos import Repo


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("../lib.git", "acme/lib"),
        ("../../other/lib", "other/lib"),
        ("git@GitHub.example:other/lib.js.git", "other/lib.js"),
        ("ssh://git@github.example:22/other/lib", "other/lib"),
        ("https://me@github.example/other/lib/", "other/lib"),
        ("https://github.example@elsewhere.example/other/lib", None),
        ("https://github.example/other/..", None),
        ("../../../lib", None),
        ("/srv/other/lib", None),
    ],
)
def test_a_url_can_only_name_a_repository_on_the_same_github(url, name):
    hosting = Hosting("acme/app", frozenset(["github.example"]), lambda name: None)
    assert hosting.name_at(url) == name


@pytest.fixture
def fetched(github, settings, app, tmp_path):
    """acme/app pins the private acme/lib, which pins a public repository."""
    parent, lib, inner = (Repo(tmp_path / name) for name in ("app", "lib", "inner"))
    lib.pin("inner", "git@127.0.0.1:other/inner.git", inner.commit({"inner.txt": "pinned"}))
    inner.commit({"inner.txt": "later"})
    parent.pin("vendor/lib", "../lib.git", lib.commit({"lib.txt": "private"}))
    parent.commit({})
    github.add_repository("acme/app", code=parent.path)
    github.add_repository("acme/lib", code=lib.path, private=True)
    github.add_repository("other/inner", code=inner.path)

    async def fetched(*, private, settings=settings, allowed="acme/web:acme/*, Acme/app:acme/l*"):
        settings = settings.model_copy(update={"private_submodules": allowed})
        loop, own = asyncio.get_running_loop(), github.repositories[0]
        own.private = private
        repository = Repository.model_validate(github.documents.repository(own))
        token = await app.clone_token(github.installation_id, own.id)

        def token_for(name):
            asking = app.submodule_token(github.installation_id, name)
            return asyncio.run_coroutine_threadsafe(asking, loop).result()

        def check_out():
            target = tmp_path / f"checkout-{len(list(tmp_path.iterdir()))}"
            origin = origin_of(repository, settings, token, token_for)
            with (
                open_workspace(settings, origin) as space,
                space.mirror.checked_out(space.base.commit, target, objects_at="/objects"),
            ):
                return sorted(file.read_text() for file in target.rglob("*.txt"))

        return await asyncio.to_thread(check_out)

    return fetched


async def test_a_private_submodule_is_fetched_only_while_its_parent_is_private(github, fetched):
    assert await fetched(private=True) == ["pinned", "private"]
    grants = [(grant.repository_ids, grant.permissions) for grant in github.tokens.values()]
    assert grants == [([each.id], {"contents": "read"}) for each in github.repositories[:2]]
    assert await fetched(private=False) == []


async def test_a_private_submodule_needs_the_operators_word_in_each_job(github, fetched):
    assert await fetched(private=True, allowed="") == []
    assert [grant.repository_ids for grant in github.tokens.values()] == [
        [github.repositories[0].id]
    ]
    assert await fetched(private=True) == ["pinned", "private"]
    assert await fetched(private=True, allowed="acme/web:acme/lib acme/lib:acme/app") == []
    with pytest.raises(VerdictError, match="VERDICT_PRIVATE_SUBMODULES is not valid"):
        Settings.load(private_submodules="acme/lib")


async def test_a_submodule_outside_the_installation_is_left_out(github, fetched):
    github.repositories[1].extra["uninstalled"] = True
    assert await fetched(private=True) == []


async def test_a_mirror_that_asks_for_no_token_gives_no_private_code_away(
    github, fetched, settings, tmp_path
):
    for each in github.repositories:
        (link := tmp_path / f"mirror/{each.full_name}.git").parent.mkdir(
            parents=True, exist_ok=True
        )
        link.symlink_to(each.code)
    mirrored = settings.model_copy(update={"github_git_url": f"file://{tmp_path}/mirror"})
    assert await fetched(private=False, settings=mirrored) == []
    github.repositories[1].private = False
    assert await fetched(private=False, settings=mirrored) == ["pinned", "private"]
