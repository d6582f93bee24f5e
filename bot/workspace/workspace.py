"""One job's share of the data folder: the repository's mirror and cache, and its own checkouts."""

import hashlib
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from bot.config import ToolchainConfig
from bot.workspace import toolchains
from bot.workspace.bench import Bench
from bot.workspace.checkout import Checkout, Site
from bot.workspace.files import make_data_dir, remove_tree
from bot.workspace.mirror import Mirror, Origin
from bot.workspace.sandbox import Sandbox, probe


class Workspace:
    def __init__(self, data_dir: Path, origin: Origin, job: Path, stop: threading.Event) -> None:
        self._data_dir = data_dir
        self._job = job
        self._stop = stop
        name = hashlib.sha256(origin.key.encode(errors="replace")).hexdigest()[:24]
        self._home = data_dir / "repositories" / name
        self.mirror = Mirror(self._home / "mirror.git")
        self.base = self.mirror.tree(self.mirror.sync(origin))

    @cached_property
    def sandbox(self) -> Sandbox:
        """Raises `SandboxError` if there is none that works."""
        return probe(self._data_dir)

    def install(self, commit: str, config: ToolchainConfig, *, pins: str | None = None) -> Bench:
        """Check a trusted commit out anew and install it. Raises `InstallError`."""
        tree = self.base if commit == self.base.commit else self.mirror.tree(commit)
        toolchain = toolchains.detect(tree, config)
        checkout = Checkout(self._site, tree, Path(tempfile.mkdtemp(dir=self._job)))
        return Bench(checkout, toolchain, toolchain.install(checkout, pins))

    @cached_property
    def _site(self) -> Site:
        cache = self._home / "cache"
        if not cache.exists():
            cache.mkdir(exist_ok=True)
            self.sandbox.adopt(cache)
        return Site(self.sandbox, self.mirror, cache, self._stop)


@contextmanager
def open_workspace(
    data_dir: Path, origin: Origin, stop: threading.Event | None = None
) -> Iterator[Workspace]:
    """Fetch the repository and pin its base commit. Checkouts are removed on the way out."""
    make_data_dir(data_dir)
    (data_dir / "checkouts").mkdir(mode=0o700, exist_ok=True)
    job = Path(tempfile.mkdtemp(dir=data_dir / "checkouts"))
    try:
        yield Workspace(data_dir, origin, job, stop or threading.Event())
    finally:
        remove_tree(job)
