"""Whatever Verdict keeps is made again when it is damaged, and no result rests on the damage."""

import shutil

import pytest

from bot.config.settings import Settings
from bot.issue.snapshot import IssueSnapshot
from bot.search.likely.index import terms_of
from bot.support.errors import DamageError
from bot.triage.pipeline import triage
from bot.workspace.git import GitError
from bot.workspace.languages.protocol import InstallError
from bot.workspace.mirror import Mirror
from bot.workspace.origin import Origin
from bot.workspace.workspace import Workspace, open_workspace
from tests.support.benches import install
from tests.support.faults import DAMAGE
from tests.support.jobs import SMALL_PROJECT
from tests.support.repos import Repo

OWN_CACHE = Workspace.download_cache  # Taken before `conftest.py` makes all tests share one.


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "repo")
    repo.commit({"a": "1"})
    return repo


@pytest.fixture
def workspace(repo, tmp_path, monkeypatch):
    monkeypatch.setattr(Workspace, "download_cache", OWN_CACHE)
    return lambda: open_workspace(Settings(data_dir=tmp_path / "data"), Origin.local(repo.path))


def installed(space, script):
    bench = install(space, install=script, test="true", junit="out.xml")
    return bench.run(["cat", "got"]).output


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_job_notices_damage_to_its_mirror_and_the_next_clones_again(repo, tmp_path, kind):
    first, second = (Mirror(tmp_path / "mirror.git") for _ in range(2))
    first.sync(origin := Origin.local(repo.path))
    assert first.has_stayed_sound()
    DAMAGE[kind](first.folder)
    assert not first.has_stayed_sound()

    repo.commit({"b": "2"})
    assert second.tree(second.sync(origin)).read_many("ab") == {"a": "1", "b": "2"}
    assert (first.has_stayed_sound(), second.has_stayed_sound()) == (False, True)


def test_damage_during_a_fetch_is_not_recorded_as_its_result(repo, tmp_path, monkeypatch):
    mirror, origin, fetch = Mirror(tmp_path / "mirror.git"), Origin.local(repo.path), Origin.fetch
    mirror.sync(origin)
    damages = [lambda _: None, DAMAGE["missing pack"]]

    def damaging(*given, **options):
        fetch(*given, **options)
        damages.pop()(mirror.folder)

    monkeypatch.setattr(Origin, "fetch", damaging)
    assert mirror.tree(mirror.sync(origin)).read("a") == "1"


def test_a_fetch_that_fails_or_brings_news_is_no_damage(repo, tmp_path):
    first, second = (Mirror(tmp_path / "mirror.git") for _ in range(2))
    first.sync(Origin.local(repo.path))
    with pytest.raises(GitError, match="Check its address"):
        second.sync(Origin("key", str(tmp_path / "absent")))
    repo.commit({"a": "2"})
    second.sync(Origin.local(repo.path))
    assert first.has_stayed_sound()


def test_a_submodules_mirror_is_cloned_again(repo, workspace):
    repo.pin("part", "../part", Repo(repo.path / "part").commit({"b": "2"}))
    repo.commit({})
    with workspace() as space:
        [part] = space.base.linked.submodules
        DAMAGE["rotten pack"](part.store)
        with pytest.raises(DamageError):
            space.require_sound()
    with workspace() as space:
        assert space.base.linked.submodules == [part]
        space.require_sound()


@pytest.mark.parametrize("stage", ["Checking the report against the code", "Writing the report"])
def test_a_triage_whose_mirror_is_damaged_midway_starts_over(repo, tmp_path, stage):
    repo.commit(SMALL_PROJECT)
    issue, stages = IssueSnapshot(title="It crashes", body="`parse` in index.js:2 fails."), []

    def progress(name):
        stages.append(name)
        if name == stage and stages.count(stage) == 1:
            DAMAGE["missing pack"](*tmp_path.glob("data/repositories/*/mirror.git"))

    given = issue, Origin.local(repo.path), Settings(data_dir=tmp_path / "data")
    report = triage(*given, progress=progress).report
    assert stages.count("Fetching the repository") == 2
    assert report.claims == triage(*given).report.claims


@pytest.mark.parametrize("text", ["{", "[]", '{"%s": 7}'])
def test_a_damaged_search_index_is_built_again(workspace, text):
    with workspace() as space:
        right = terms_of(space.base, {"a": "parse words"})
        [index] = space.base.kept_in.glob("terms-*")
        index.write_text(text.replace("%s", space.base.blob("a")))
        assert terms_of(space.base, {"a": "parse words"}) == right


@pytest.mark.slow
def test_an_environment_that_loses_a_file_voids_its_job_and_is_built_again(workspace, tmp_path):
    with workspace() as space:
        assert installed(space, "printf whole > got") == "whole"
        next(tmp_path.glob("data/environments/*/upper/repo/got")).unlink()
        with pytest.raises(DamageError):
            space.require_sound()
    with workspace() as space:
        assert installed(space, "printf whole > got") == "whole"


@pytest.mark.slow
def test_a_download_cache_is_kept_until_something_else_changes_it(workspace, tmp_path):
    script = "[ -f /cache/it ] || date +%N > /cache/it; cp /cache/it got"
    got = []
    for damaged in (False, True, False):
        with workspace() as space:
            got.append(installed(space, script))
        if damaged:
            (space.download_cache.folder / "it").write_text("")
        shutil.rmtree(tmp_path / "data/environments")
    assert got[0] == got[1] != got[2] != ""


@pytest.mark.slow
def test_a_failed_install_is_tried_once_with_an_empty_cache(workspace):
    with workspace() as space:
        installed(space, "touch /cache/poison got")
    with workspace() as space, pytest.raises(InstallError):
        installed(space, "false")
    with workspace() as space:
        assert installed(space, "ls /cache > got") == "poison\n"
        assert installed(space, "test ! -e /cache/poison; printf fine > got") == "fine"
        assert installed(space, "ls -A /cache > got") == ""
