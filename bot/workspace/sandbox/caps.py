"""Caps that are watched from outside: on disk, and on memory where there is no cgroup."""

import os
import shutil
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

import psutil

from bot.support.files import disk_usage

Exceeded = Literal["time", "disk", "memory"]

_DISK_POLL_SECONDS = 2
_MEMORY_POLL_SECONDS = 0.5
_IN_MEMORY = ("tmp", "dev/shm")  # A sandbox's folders whose files take memory.


class DiskWatch:
    """A bound folder has no quota of its own, so its growth is watched.

    Measuring a folder is slow. It is done only once the disk's free space has fallen by the whole
    limit, to tell whether these folders or others took it.
    """

    def __init__(self, folders: Sequence[Path], limit: int) -> None:
        self._folders = folders
        self._limit = limit
        self._most_free = self._free()
        self._due = 0.0

    def exceeded(self) -> bool:
        free = self._free()
        self._most_free = max(self._most_free, free)
        if self._most_free - free <= self._limit or time.monotonic() < self._due:
            return False
        if disk_usage(self._folders) > self._limit:
            return True
        self._due = time.monotonic() + _DISK_POLL_SECONDS
        return False

    def _free(self) -> int:
        return shutil.disk_usage(self._folders[0]).free if self._folders else 0


class JobCaps:
    """What all the commands of one job may use together. Its checkouts are below `folder`."""

    def __init__(self, folder: Path, *, memory_bytes: int, disk_bytes: int) -> None:
        self.name = uuid.uuid4().hex
        self.memory_bytes = memory_bytes
        self._disk = DiskWatch([folder], disk_bytes)
        self._due: dict[int, float] = {}  # By the id of each launcher whose memory is polled.
        self._lock = threading.Lock()

    @contextmanager
    def counting(self, launcher: int) -> Iterator[None]:
        with self._lock:
            self._due[launcher] = time.monotonic() + _MEMORY_POLL_SECONDS
        try:
            yield
        finally:
            with self._lock:
                del self._due[launcher]

    def exceeded(self, launcher: int) -> Exceeded | None:
        """Whether this command must stop. For memory, only the job's largest one must."""
        with self._lock:
            if self._disk.exceeded():
                return "disk"
            if launcher not in self._due or time.monotonic() < self._due[launcher]:
                return None
            self._due[launcher] = time.monotonic() + _MEMORY_POLL_SECONDS
            # Reading a browser's maps takes half a core, so the quick upper bound comes first.
            for measure in (_resident, _share):
                used = {each: _memory(each, measure) for each in self._due}
                if sum(used.values()) <= self.memory_bytes:
                    return None
            return "memory" if used[launcher] == max(used.values()) else None


def can_watch_memory() -> bool:
    """A /proc that is missing, or mounted to hide other processes, shows no sandbox's memory."""
    return Path("/proc/1/status").exists()


def _memory(launcher: int, measure: Callable[[psutil.Process], int]) -> int:
    with suppress(psutil.Error):
        family = psutil.Process(launcher).children(recursive=True)
        return sum(map(measure, family)) + sum(_files_in_memory(first.pid) for first in family[:1])
    return 0


def _share(process: psutil.Process) -> int:
    """A page that processes share counts once, unless a process hides its map."""
    with suppress(psutil.Error):
        exact = process.memory_full_info()
        return exact.pss + exact.swap
    return _resident(process)


def _resident(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return process.memory_info().rss
    return 0


def _files_in_memory(first: int) -> int:
    """`first` is the sandbox's process 1, whose view of the files no code inside can change."""
    total = 0
    for name in _IN_MEMORY:
        inside = Path(f"/proc/{first}/root", name)
        with suppress(OSError):
            if not inside.samefile(f"/{name}"):
                usage = os.statvfs(inside)
                total += (usage.f_blocks - usage.f_bfree) * usage.f_frsize
    return total
