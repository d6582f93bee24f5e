"""One job's share of the data folder: the repository's mirror, cache and environments."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from subprocess import CalledProcessError

from bot.config.options import PATH, RepositoryConfig
from bot.config.settings import Settings
from bot.support.errors import CancelledError, DamageError, MachineError, MachineFault
from bot.workspace import room
from bot.workspace.application.application import Application
from bot.workspace.bench import Bench, Installation
from bot.workspace.checkout import JobResources
from bot.workspace.download_cache import DownloadCache
from bot.workspace.downloads import Downloads
from bot.workspace.environments.shelf import Shelf
from bot.workspace.git import GitError
from bot.workspace.languages.protocol import NOTHING_WANTED, Wanted
from bot.workspace.mirror import Mirror
from bot.workspace.origin import Origin
from bot.workspace.projects import ProjectRoot, counterpart, find_projects
from bot.workspace.registries import install_hosts
from bot.workspace.sandbox import Sandbox, SandboxError, probe
from bot.workspace.sandbox.caps import JobCaps
from bot.workspace.sandbox.protocol import SandboxMissingError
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
    _can_wait: bool
    runs: deque[str] = field(default_factory=lambda: deque(maxlen=_RUNS_LOGGED))

    @cached_property
    def sandbox(self) -> Sandbox:
        """Raises `SandboxMissingError` if none is installed, or else `MachineError`."""
        try:
            return probe(self._settings.data_dir, self._settings.sandbox)
        except SandboxMissingError:
            raise
        except SandboxError as error:
            room.require(self._job)
            raise MachineError(MachineFault.SANDBOX, str(error), lasts=True) from None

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

        root = counterpart(projects, like) if like else projects[0]
        app = Application(tree, projects, options.app, self._settings.chromium)
        return Bench(tree, root, projects, app, install)

    def require_sound(self) -> None:
        """Raise `MachineError` unless all that the job has read and run on can be trusted."""
        room.require(self._job)
        if not self.mirror.has_stayed_sound():
            raise DamageError("The repository's mirror")
        if "_shelf" in vars(self) and not self._shelf.has_stayed_intact():
            raise DamageError("An environment")

    @contextmanager
    def blaming_damage(self) -> Iterator[None]:
        """Damage has too many ways to show, so any error is a reason to look for it."""
        try:
            yield
        except (CancelledError, MachineError):
            raise
        except Exception:
            self.require_sound()
            raise

    @cached_property
    def download_cache(self) -> DownloadCache:
        return DownloadCache(self.home / "cache")

    @cached_property
    def _shelf(self) -> Shelf:
        settings, cache, storage = self._settings, self.download_cache, self._storage
        channel = settings.runtime_channel if settings.runtime_downloads else None
        resources = JobResources(
            self.sandbox,
            self.mirror,
            Downloads(storage, channel, self._held, self._stop),
            cache.folder,
            self._job,
            self._stop,
            JobCaps(self._job, memory_bytes=settings.job_memory, disk_bytes=settings.job_disk),
            self.runs,
            install_hosts(settings),
            self._can_wait,
        )
        return Shelf(storage, self.home, cache, resources, self._held)

    @property
    def _storage(self) -> Storage:
        return Storage(self._settings.data_dir)


@contextmanager
def open_workspace(
    settings: Settings,
    origin: Origin,
    stop: threading.Event | None = None,
    *,
    can_wait: bool = True,
) -> Iterator[Workspace]:
    """Fetch the repository and pin its base commit. What the job uses stays while it lasts.

    A job that `can_wait` stops at a registry's outage. Another makes do with what it can get.
    """
    with room.blaming(settings.data_dir):
        storage = Storage(settings.data_dir)
        storage.make_room()
    room.require(settings.data_dir)
    room.require_memory()
    try:
        with storage.repository(origin.key) as home, storage.job() as job, ExitStack() as held:
            mirror = Mirror(home / "mirror.git")
            base = _fetch_base(mirror, origin, home)
            is_pinned, stop = origin.pinned is not None, stop or threading.Event()
            yield Workspace(mirror, base, home, is_pinned, settings, job, held, stop, can_wait)
    except (OSError, MemoryError, CalledProcessError, GitError, MachineError) as error:
        if not (fault := room.fault_behind(error, settings.data_dir)):
            raise
        if fault.fault is MachineFault.DISK:  # How much the job lacked can't be known.
            storage.trim(storage.used() // 2, at_once=True)
        raise fault from None
    finally:
        with suppress(OSError):  # It must not hide the fault of a full disk.
            storage.trim(settings.disk_budget)


def _fetch_base(mirror: Mirror, origin: Origin, home: Path) -> Tree:
    before = mirror.packs()
    commit = mirror.sync(origin)
    if mirror.packs() != before:
        has_grown(home)
    try:
        return mirror.tree(commit)
    except GitError:
        if mirror.has_stayed_sound():
            raise
        raise DamageError("The repository's mirror") from None
