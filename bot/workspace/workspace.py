"""One job's share of the data folder: the repository's mirror, cache and environments."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from subprocess import CalledProcessError

from bot.config.options import PATH, RepositoryConfig
from bot.config.settings import Settings
from bot.workspace import room
from bot.workspace.bench import Bench, Installation
from bot.workspace.checkout import JobResources
from bot.workspace.downloads import Downloads
from bot.workspace.environments.shelf import Shelf
from bot.workspace.git import GitError
from bot.workspace.languages.protocol import NOTHING_WANTED, Wanted
from bot.workspace.mirror import Mirror
from bot.workspace.origin import Origin
from bot.workspace.projects import ProjectRoot, counterpart, find_projects
from bot.workspace.registries import install_hosts
from bot.workspace.sandbox import Sandbox, probe
from bot.workspace.sandbox.caps import JobCaps
from bot.workspace.storage import Storage, has_grown
from bot.workspace.tree import Tree

_NO_OPTIONS = RepositoryConfig()
_RUNS_LOGGED = 200


@dataclass
class Workspace:
    mirror: Mirror
    base: Tree
    home: Path  # Kept for the repository's later jobs.
    _is_pinned: bool
    _settings: Settings
    _job: Path
    _held: ExitStack
    _stop: threading.Event
    runs: deque[str] = field(default_factory=lambda: deque(maxlen=_RUNS_LOGGED))

    @cached_property
    def sandbox(self) -> Sandbox:
        """Raises `SandboxError` if there is none that works."""
        return probe(self._settings.data_dir, self._settings.sandbox)

    @cached_property
    def options(self) -> RepositoryConfig:
        """The default branch's, also for an earlier base. Raises `ConfigError`."""
        tree = self.mirror.tree(self.mirror.tip()) if self._is_pinned else self.base
        return RepositoryConfig.parse(tree.read(PATH))

    def bench(
        self,
        commit: str,
        options: RepositoryConfig = _NO_OPTIONS,
        *,
        like: ProjectRoot | None = None,
        wanted: Callable[[ProjectRoot], Wanted] = lambda root: NOTHING_WANTED,
    ) -> Bench:
        """A trusted commit's main project, or the one `like` another. It is not yet installed."""
        tree = self.base if commit == self.base.commit else self.mirror.tree(commit)
        projects = find_projects(tree, options)

        def install(root: ProjectRoot) -> Installation:
            return self._shelf.installation(tree, root, options, wanted(root))

        return Bench(tree, counterpart(projects, like) if like else projects[0], projects, install)

    @property
    def download_cache(self) -> Path:
        return self.home / "cache"

    @cached_property
    def _shelf(self) -> Shelf:
        settings, cache, storage = self._settings, self.download_cache, self._storage
        cache.mkdir(exist_ok=True)
        if not any(cache.iterdir()):  # Also if a run before had no sandbox, or was killed.
            self.sandbox.adopt(cache)
        channel = settings.runtime_channel if settings.runtime_downloads else None
        resources = JobResources(
            self.sandbox,
            self.mirror,
            Downloads(storage, channel, self._held, self._stop),
            cache,
            self._job,
            self._stop,
            JobCaps(self._job, memory_bytes=settings.job_memory, disk_bytes=settings.job_disk),
            self.runs,
            install_hosts(settings),
        )
        return Shelf(storage, self.home, resources, self._held)

    @property
    def _storage(self) -> Storage:
        return Storage(self._settings.data_dir)


@contextmanager
def open_workspace(
    settings: Settings, origin: Origin, stop: threading.Event | None = None
) -> Iterator[Workspace]:
    """Fetch the repository and pin its base commit. What the job uses stays while it lasts."""
    storage = Storage(settings.data_dir)
    storage.remove_abandoned()
    if needed := room.missing(settings.data_dir):
        storage.trim(storage.used() - needed, at_once=True)
        room.require(settings.data_dir)
    try:
        with storage.repository(origin.key) as home, storage.job() as job, ExitStack() as held:
            mirror = Mirror(home / "mirror.git")
            before = mirror.packs()
            base = mirror.tree(mirror.sync(origin))
            if mirror.packs() != before:
                has_grown(home)
            is_pinned, stop = origin.pinned is not None, stop or threading.Event()
            yield Workspace(mirror, base, home, is_pinned, settings, job, held, stop)
    except (OSError, GitError, CalledProcessError) as error:
        room.require(settings.data_dir, str(error))
        raise
    finally:
        storage.trim(settings.disk_budget)
