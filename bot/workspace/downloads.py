"""Runtimes and servers from conda-forge, installed once into the data folder.

No script of a package is run. The caller names the package, so a repository chooses only a version.
"""

import asyncio
import subprocess
import threading
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from packaging.version import InvalidVersion, Version

from bot.support.errors import CancelledError, DamageError, MachineError
from bot.support.files import remove_tree
from bot.workspace import fingerprints, outages, room
from bot.workspace.sandbox.protocol import Mount
from bot.workspace.storage import Storage, has_grown, hold, keep, turn

if TYPE_CHECKING:
    from rattler import Gateway

T = TypeVar("T")

MOUNTED_BELOW = "/verdict/runtimes"
_ALSO = {"postgresql": ["tzdata"]}  # What older builds need and do not declare.
_SECONDS = 1200
_STOP_POLL_SECONDS = 0.1


class DownloadError(Exception):
    """The channel can't be reached, or can't supply a package. The message says why."""

    outage: MachineError | None = None  # If the channel is what has failed.


class Downloads:
    def __init__(
        self, storage: Storage, channel: str | None, held: ExitStack, stop: threading.Event
    ) -> None:
        """With no `channel`, only earlier downloads are there. They stay until `held` ends."""
        self.channel = channel
        self._storage = storage
        self._held = held
        self._stop = stop
        self._used: set[Path] = set()

    def present(self, package: str) -> list[Version]:
        folders = self._storage.runtimes.glob(f"{package}@*/")
        return [Version(folder.name.partition("@")[2]) for folder in folders]

    def offered(self, package: str) -> list[Version]:
        """Raises `DownloadError`."""
        if not (channel := self.channel):
            return []

        async def query(gateway: "Gateway") -> set[str]:
            from rattler import Subdir

            parts = [Subdir.current(), Subdir("noarch")]  # Only the second must exist.
            found = await gateway.query([channel], parts, [package], recursive=False)
            return {str(record.version) for records in found for record in records}

        return [version for text in self._ask(query) if (version := _exactly(text))]

    def mount(self, package: str, version: Version) -> Mount:
        """The package with its dependencies, downloaded if need be. Raises `DownloadError`."""
        folder = self._storage.runtimes / f"{package}@{version}"
        mount = Mount(folder / "prefix", f"{MOUNTED_BELOW}/{package}-{version}")
        if not self._hold(folder):
            with turn(self._storage.runtimes / f"{package}.lock", self._stop):
                if not self._hold(folder):
                    self._install(
                        [f"{package}=={version}", *_ALSO.get(package, ())], folder, mount.target
                    )
        return mount

    def hold(self, mount: Mount) -> bool:
        """Keep what an earlier job mounted, if it is a download. False if it is gone."""
        is_download = mount.source.parent.parent == self._storage.runtimes
        return not is_download or self._hold(mount.source.parent)

    def have_stayed_intact(self) -> bool:
        return all(_is_intact(folder) for folder in tuple(self._used))

    def _hold(self, folder: Path) -> bool:
        """Discards it if it is damaged."""
        if folder in self._used:
            return True
        if folder.exists() and not _is_intact(folder) and not self._storage.discard(folder):
            raise DamageError("A downloaded program")  # Another job has yet to let go of it.
        if is_there := hold(folder, self._held):
            self._used.add(folder)
        return is_there

    def _install(self, specs: list[str], folder: Path, seen_at: str) -> None:
        if not (channel := self.channel):
            raise DownloadError("downloads are turned off")

        async def install(gateway: "Gateway") -> None:
            import rattler

            for part in ("draft", "packages"):  # Of a first try.
                remove_tree(job / part)
            machine = rattler.VirtualPackage.detect()
            await rattler.install(
                await rattler.solve([channel], specs, gateway=gateway, virtual_packages=machine),
                job / "draft/prefix",
                cache_dir=job / "packages",
                alternative_target_prefix=seen_at,
                execute_link_scripts=False,
                show_progress=False,
            )

        with self._storage.job() as job:
            self._ask(install)
            _open_to_all(job / "draft/prefix")
            fingerprints.record(job / "draft/prefix")
            keep(job / "draft", folder, self._held)
            self._used.add(folder)

    def _ask(self, work: Callable[["Gateway"], Awaitable[T]]) -> T:
        """The kept index of the channel may be what is wrong, so a second try has a new one."""
        index = self._storage.runtimes / "index"
        try:
            with ExitStack() as stack:
                while not hold(index, stack):
                    index.mkdir(exist_ok=True)
                has_grown(index)
                return self._ask_with(index, work)
        except DownloadError as error:
            if error.outage:
                raise
        with self._storage.job() as empty:
            answer = self._ask_with(empty, work)
        self._storage.discard(index)
        return answer

    def _ask_with(self, index: Path, work: Callable[["Gateway"], Awaitable[T]]) -> T:
        from rattler import Gateway

        async def until_stopped(gateway: Gateway) -> T:
            task = asyncio.ensure_future(asyncio.wait_for(work(gateway), _SECONDS))
            while not (await asyncio.wait([task], timeout=_STOP_POLL_SECONDS))[0]:
                if self._stop.is_set():
                    raise CancelledError
            try:
                return task.result()
            except Exception as error:  # The library's errors have no common class.
                reason = " ".join(str(error).split())[:200].rstrip(".")
                raise DownloadError(reason or "it took too long") from None

        try:
            return asyncio.run(until_stopped(Gateway(cache_dir=index)))
        except DownloadError as error:
            room.require(self._storage.runtimes, str(error))
            error.outage = outages.of_channel(self.channel) if self.channel else None
            raise


def _is_intact(folder: Path) -> bool:
    return (folder / "prefix").is_dir() and fingerprints.is_intact(folder / "prefix")


def _exactly(text: str) -> Version | None:
    """Only a version that is written back the same can be asked for again."""
    try:
        return version if str(version := Version(text)) == text else None
    except InvalidVersion:
        return None


def _open_to_all(folder: Path) -> None:
    """The sandbox's user must read it, whatever the worker's umask."""
    subprocess.run(["chmod", "-R", "a+rX", folder], check=True)
