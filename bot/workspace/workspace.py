"""One job's share of the data folder: the repository's mirror and cache, and its own checkouts."""

import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from bot.config.options import ToolchainConfig
from bot.config.settings import DEFAULT_DISK_BUDGET, DEFAULT_JOB_DISK, DEFAULT_JOB_MEMORY
from bot.workspace.bench import Bench
from bot.workspace.checkout import Checkout, JobResources
from bot.workspace.languages.detection import detect
from bot.workspace.languages.protocol import NOTHING_WANTED, Features, InstallError, Wanted
from bot.workspace.mirror import Mirror, Origin
from bot.workspace.sandbox import Sandbox, probe
from bot.workspace.sandbox.caps import JobCaps
from bot.workspace.storage import Storage
from bot.workspace.tree import Tree


@dataclass
class Workspace:
    mirror: Mirror
    base: Tree
    _job: Path
    _find_sandbox: Callable[[], Sandbox]
    _stop: threading.Event
    _caps: JobCaps

    @cached_property
    def sandbox(self) -> Sandbox:
        """Raises `SandboxError` if there is none that works."""
        return self._find_sandbox()

    def optional_features(self, config: ToolchainConfig) -> Features:
        """What the base commit declares. Nothing is installed or run. Raises `InstallError`."""
        return detect(self.base, config).optional_features()

    def install(
        self,
        commit: str,
        config: ToolchainConfig,
        *,
        pins: str | None = None,
        wanted: Wanted = NOTHING_WANTED,
    ) -> Bench:
        """Check a trusted commit out anew and install it. Raises `InstallError`."""
        tree = self.base if commit == self.base.commit else self.mirror.tree(commit)
        toolchain = detect(tree, config)
        checkout = Checkout(self._resources, tree, Path(tempfile.mkdtemp(dir=self._job)))
        try:
            return Bench(checkout, toolchain, toolchain.install(checkout, pins, wanted))
        except InstallError:
            if not checkout.has_reporters_runtime:
                raise
        # The project's test tools may need a newer runtime than its users do.
        checkout.remove()
        return self.install(commit, config, pins=pins, wanted=replace(wanted, runtime=None))

    @property
    def download_cache(self) -> Path:
        return self.mirror.folder.with_name("cache")

    @cached_property
    def _resources(self) -> JobResources:
        cache = self.download_cache
        cache.mkdir(exist_ok=True)
        if not any(cache.iterdir()):  # Also if a run before had no sandbox, or was killed.
            self.sandbox.adopt(cache)
        return JobResources(self.sandbox, self.mirror, cache, self._stop, self._caps)


@contextmanager
def open_workspace(
    data_dir: Path,
    origin: Origin,
    stop: threading.Event | None = None,
    *,
    image: str | None = None,
    budget: int = DEFAULT_DISK_BUDGET,
    job_memory: int = DEFAULT_JOB_MEMORY,
    job_disk: int = DEFAULT_JOB_DISK,
) -> Iterator[Workspace]:
    """Fetch the repository and pin its base commit. Checkouts are removed on the way out.

    `image` chooses the sandbox, as for `probe`. `budget` is in bytes, for mirrors and caches.
    """
    storage = Storage(data_dir)
    storage.remove_abandoned()
    try:
        with storage.repository(origin.key) as home, storage.job() as job:
            find_sandbox = partial(probe, data_dir, image)
            caps = JobCaps(job, memory_bytes=job_memory, disk_bytes=job_disk)
            mirror = Mirror(home / "mirror.git")
            base = mirror.tree(mirror.sync(origin))
            yield Workspace(mirror, base, job, find_sandbox, stop or threading.Event(), caps)
    finally:
        storage.trim(budget)
