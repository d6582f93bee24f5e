import subprocess

import pytest

from bot.support.errors import VerdictError
from bot.workspace.mirror import Mirror
from bot.workspace.origin import Origin
from tests.support.repos import Repo


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")


@pytest.fixture
def mirror(tmp_path):
    return Mirror(tmp_path / "mirror.git")


def test_only_the_default_branch_and_tags_are_fetched(repo, mirror):
    first = repo.commit({"a": "1"}, tag="v1.0")
    repo.git("checkout", "-q", "-b", "unmerged")
    unmerged = repo.commit({"a": "2"})
    repo.git("checkout", "-q", "main")
    second = repo.commit({"a": "3"})
    repo.git("tag", "-a", "v2.0", "-m", "Annotated")

    assert mirror.sync(Origin("key", repo.path.as_uri(), "main")) == second
    assert [(tag.name, tag.commit) for tag in mirror.tags()] == [("v2.0", second), ("v1.0", first)]
    assert mirror.contains(second, first)
    assert not mirror.contains(second, unmerged)
    assert not mirror.contains(second, "--all")
    with pytest.raises(VerdictError):
        mirror.tree(unmerged)


def test_a_local_repository_is_read_at_its_head_and_left_untouched(repo, mirror):
    head = repo.commit({"a": "committed"})
    repo.commit({"a": "later"})
    repo.git("checkout", "-q", "--detach", head)
    (repo.path / "a").write_text("uncommitted")
    before = {path: path.stat().st_mtime_ns for path in repo.path.rglob("*")}

    assert mirror.tree(mirror.sync(Origin.local(repo.path))).read("a") == "committed"
    assert {path: path.stat().st_mtime_ns for path in repo.path.rglob("*")} == before


def test_a_shallow_clone_can_be_checked_out(repo, mirror, tmp_path):
    repo.commit({"a": "1"})
    head = repo.commit({"a": "2"})
    subprocess.run(
        ["git", "clone", "-q", "--depth=1", repo.path.as_uri(), tmp_path / "shallow"], check=True
    )

    assert mirror.sync(Origin.local(tmp_path / "shallow")) == head
    with mirror.checked_out(head, tmp_path / "checkout", objects_at="/mirror/objects"):
        pass
    assert (tmp_path / "checkout/a").read_text() == "2"
    assert mirror.commit(head).parents == ()


def test_what_is_no_repository_gets_a_next_step(repo, tmp_path):
    with pytest.raises(VerdictError, match="is not a folder"):
        Origin.local(tmp_path / "missing")
    with pytest.raises(VerdictError, match="is not a git repository"):
        Origin.local(tmp_path)
    with pytest.raises(VerdictError, match="has no commit yet"):
        Origin.local(repo.path)


def test_a_tree_reads_and_searches_text_but_takes_no_options_from_a_pattern(repo, mirror):
    (repo.path / "image.bin").write_bytes(b"\0--output\0")
    repo.commit({"pkg/ünï code.py": "a = 1\nflag = '--output'\n"})
    tree = mirror.tree(mirror.sync(Origin.local(repo.path)))

    assert tree.folders == {"pkg"}
    assert tree.read("image.bin") is None
    assert [(m.path, m.line) for m in tree.search("--output")] == [("pkg/ünï code.py", 2)]
    assert [m.text for m in tree.search(r"^\w = \d$", regex=True)] == ["a = 1"]


def test_the_locks_of_a_killed_fetch_do_not_stop_the_next(repo, mirror):
    repo.commit({"a": "1"})
    origin = Origin.local(repo.path)
    mirror.sync(origin)
    newest = repo.commit({"a": "2"})
    for name in ("syncing", "config.lock", "refs/heads/base.lock"):
        (mirror.folder / name).touch()
    assert mirror.sync(origin) == newest
