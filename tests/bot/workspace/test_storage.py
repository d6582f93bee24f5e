import subprocess
import sys
import threading

import pytest

from bot.config.settings import Settings
from bot.workspace.origin import Origin
from bot.workspace.storage import Storage, has_grown
from bot.workspace.workspace import Workspace, open_workspace
from tests.support.repos import Repo

MB = 10**6
HOLDER = """
import pathlib, sys
from bot.workspace.storage import Storage
storage = Storage(pathlib.Path(sys.argv[1]))
with storage.repository("held") as home, storage.job() as job:
    (home / "cache").write_bytes(b"x" * 10**6)
    print(home, job, flush=True)
    sys.stdin.read()
"""

OWN_CACHE = Workspace.download_cache  # Taken before `conftest.py` makes all tests share one.


@pytest.fixture
def storage(tmp_path):
    return Storage(tmp_path / "data")


@pytest.fixture
def holder(tmp_path):
    """Another process, in the middle of a job."""
    command = [sys.executable, "-c", HOLDER, tmp_path / "data"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        process.home, process.job = (tmp_path / name for name in process.stdout.readline().split())
        yield process


def use(storage, key, size=MB):
    with storage.repository(key) as home:
        (home / "cache").write_bytes(b"x" * size)
        has_grown(home)
    return home


def test_the_least_recently_used_go_first_and_no_more_than_needed(storage):
    first, second, third = (use(storage, key) for key in "abc")
    use(storage, "a")
    storage.trim(int(2.5 * MB))
    assert [home.exists() for home in (first, second, third)] == [True, False, True]


def test_a_repository_is_measured_again_after_use(storage):
    home = use(storage, "a")
    storage.trim(2 * MB)
    assert home.exists()
    use(storage, "a", 3 * MB)
    storage.trim(2 * MB)
    assert not home.exists()


def test_what_another_process_uses_stays(storage, holder):
    idle = use(storage, "idle")
    storage.remove_abandoned()
    storage.trim(0)
    assert [folder.exists() for folder in (holder.home, holder.job, idle)] == [True, True, False]


def test_what_a_killed_process_left_is_removed_by_the_next_job(holder, tmp_path):
    repo = Repo(tmp_path / "repo")
    repo.commit({"README": "text"})
    holder.kill()
    holder.wait()
    with open_workspace(
        Settings(data_dir=tmp_path / "data", disk_budget=MB // 2), Origin.local(repo.path)
    ) as space:
        assert not holder.job.exists()
    assert not holder.home.exists()
    assert space.mirror.folder.exists()
    for thread in threading.enumerate():
        if "_delete" in thread.name:
            thread.join()
    assert list((tmp_path / "data/checkouts").iterdir()) == []


def test_each_repository_has_a_download_cache_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setattr(Workspace, "download_cache", OWN_CACHE)
    homes = set()
    for name in ("one", "other"):
        repo = Repo(tmp_path / name)
        repo.commit({})
        with open_workspace(Settings(data_dir=tmp_path / "data"), Origin.local(repo.path)) as space:
            assert space.download_cache.folder.parent == space.mirror.folder.parent
            homes.add(space.download_cache.folder)
    assert len(homes) == 2
