import gc
import os
import shutil
import threading
from collections import Counter
from contextlib import ExitStack, nullcontext

import pytest

from bot.config.options import RepositoryConfig
from bot.config.settings import Settings
from bot.store.database import connect
from bot.workspace.bench import Bench
from bot.workspace.download_cache import DownloadCache
from bot.workspace.origin import Origin
from bot.workspace.workspace import Workspace, open_workspace
from tests.support.postgres import running_postgres
from tests.support.repos import Repo

_SLOW_FIXTURES = {"bot", "browser", "image", "make_bench", "postgres"}
_MEMORY = "/dev/shm"
_ROOM_NEEDED = 8 << 30


def pytest_configure():
    """Installs make and remove many thousands of files, which is far quicker in memory."""
    has_room = os.access(_MEMORY, os.W_OK) and shutil.disk_usage(_MEMORY).free > _ROOM_NEEDED
    if has_room and not os.statvfs(_MEMORY).f_flag & os.ST_NOEXEC:
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", _MEMORY)


def pytest_itemcollected(item):
    """A test that uses a heavy shared fixture, or generates its inputs, is slow by itself."""
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    on_postgres = parameters.get("database_settings") == "postgresql"
    is_generated = hasattr(item.obj, "hypothesis")
    if on_postgres or is_generated or _SLOW_FIXTURES.intersection(item.fixturenames):
        item.add_marker(pytest.mark.slow)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Long files of slow tests start first, so that no process is left alone with one."""
    slow = Counter(item.path for item in items if item.get_closest_marker("slow"))
    every = Counter(item.path for item in items)
    weights = {path: path.stat().st_size * slow[path] / every[path] for path in every}
    items.sort(key=lambda item: (-weights[item.path], item.path))


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Or each full collection of garbage would walk through all that has been imported."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()
        gc.set_threshold(50_000)


class _SharedCache(DownloadCache):
    """It grows too large to check at each install, and no test damages it."""

    def in_use(self, sandbox):
        self.folder.mkdir(exist_ok=True)
        if not any(self.folder.iterdir()):
            sandbox.adopt(self.folder)
        return nullcontext()

    def take_doubt(self):
        return False


@pytest.fixture(scope="session", autouse=True)
def _one_download_cache(tmp_path_factory):
    """In place of one for each repository, shared by all the processes of this run."""
    own = tmp_path_factory.getbasetemp()
    shared = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "downloads"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Workspace, "download_cache", _SharedCache(shared))
        patch.setenv("npm_config_prefer_offline", "true")  # Nothing in so new a cache is stale.
        yield


@pytest.fixture(scope="session", autouse=True)
def _no_settings_from_outside(tmp_path_factory):
    """No test may pick up a developer's real account, database or model."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            is_key = name.endswith("_API_KEY") or name in ("GITHUB_TOKEN", "DATABASE_URL", "PORT")
            if is_key or name.startswith("VERDICT_"):
                patch.delenv(name)
        patch.setenv("VERDICT_DATA_DIR", str(tmp_path_factory.mktemp("default-data")))
        yield


@pytest.fixture(scope="module")
def make_bench(tmp_path_factory):
    """Commit `files` to a new repository and install it. Lasts as long as the test module."""
    with ExitStack() as stack:

        def make(files):
            folder = tmp_path_factory.mktemp("bench")
            repo = Repo(folder / "repo")
            repo.commit(files)
            space = stack.enter_context(
                open_workspace(Settings(data_dir=folder / "data"), Origin.local(repo.path))
            )
            config = RepositoryConfig.parse(space.base.read(".github/verdict.yml"))
            bench = space.bench(space.base.commit, config)
            assert bench.installation
            return bench

        yield make


@pytest.fixture(scope="module")
def module_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("module")


@pytest.fixture
def rewritten_repo(module_folder):
    """An empty repository in the same place for each test of a module.

    Verdict takes it for one whose history was rewritten, so tests that also share a data folder
    share their installs.
    """
    repo = Repo(module_folder / "repo")
    yield repo
    shutil.rmtree(repo.path)


@pytest.fixture(scope="module")
def _kept_runs():
    return {}


@pytest.fixture
def each_run_once(request, monkeypatch, _kept_runs):
    """Within a module, the same tests on the same files run once, and the result is kept.

    A test of what differs from one run to the next is marked `repeats_runs`.
    """
    run_tests, lock = Bench.run_tests, threading.Lock()

    def once(bench, tests):
        files = [(path, bench.tree.blob(path)) for path in bench.tree.paths]
        installed = bench.for_path(tests.path).installation
        key = repr((files, installed.project, installed.checkout.env, bench.overlay, tests))
        with lock:
            if key not in _kept_runs:
                _kept_runs[key] = run_tests(bench, tests)
        return _kept_runs[key]

    if not request.node.get_closest_marker("repeats_runs"):
        monkeypatch.setattr(Bench, "run_tests", once)


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database_settings(request, tmp_path):
    """Settings that name a new, empty database. A test that uses them runs on both kinds."""
    if request.param == "sqlite":
        return Settings(data_dir=tmp_path / "data")
    url = request.getfixturevalue("postgres").new_database()
    return Settings(data_dir=tmp_path / "data", DATABASE_URL=url)


@pytest.fixture
def engine(database_settings):
    engine = connect(database_settings)
    yield engine
    engine.dispose()
