"""Tells a lack of disk or memory from a fault of the project, since any command can fail of it."""

import errno
import os
import re
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import CalledProcessError

import psutil

from bot.support.errors import MachineError, MachineFault

_MIB = 1 << 20
NEEDED = 64 * _MIB  # With less, nothing that ran can be trusted to have done what it meant to.
_FILES_NEEDED = 1000
_LITTLE_DISK = 1024 * _MIB  # An ordinary install may not fit in less.
_LITTLE_MEMORY = 256 * _MIB
_SIGNS = ("No space left on device", "ENOSPC")
_POLL_SECONDS = 0.05
_OF_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EIO)
_OF_MEMORY = (errno.ENOMEM, errno.EAGAIN, errno.EMFILE, errno.ENFILE)


def free(folder: Path) -> int:
    """In bytes. A disk that can take no more files has none, however small they are."""
    disk = os.statvfs(folder)
    return 0 if disk.f_files and disk.f_favail < _FILES_NEEDED else shutil.disk_usage(folder).free


def is_little(folder: Path) -> bool:
    return free(folder) < _LITTLE_DISK


def require(folder: Path, output: str = "") -> None:
    """`output` is that of what has just run, which may have freed its files as it failed."""
    left = free(folder)
    if left < NEEDED or (left < 4 * _LITTLE_DISK and any(sign in output for sign in _SIGNS)):
        raise full_disk(left)


def require_memory() -> None:
    if psutil.virtual_memory().available < NEEDED:
        raise out_of_memory(lasts=True)


def full_disk(left: int) -> MachineError:
    return MachineError(
        MachineFault.DISK,
        f"The disk of the data folder is full ({left // _MIB} MB are free). "
        "Free some room, or set VERDICT_DATA_DIR to a larger disk.",
    )


def out_of_memory(*, lasts: bool = False) -> MachineError:
    return MachineError(
        MachineFault.MEMORY,
        "The machine ran out of memory. "
        "Give it more, or lower VERDICT_JOBS_AT_ONCE or VERDICT_JOB_MEMORY.",
        lasts=lasts,
    )


def fault_behind(error: Exception, folder: Path) -> MachineError | None:
    """A full disk has too many ways to show, so any error that is met on one is the disk's."""
    if isinstance(error, MachineError):
        return error
    with suppress(OSError):
        try:
            require(folder, f"{error} {getattr(error, 'stderr', '')}")
        except MachineError as full:
            return full
    if isinstance(error, OSError) and error.errno in _OF_DISK:
        text = f"A disk failed ({error.strerror}). Check the data folder's and the temporary one's."
        return MachineError(MachineFault.DISK, text, lasts=True)
    is_refused = isinstance(error, OSError) and error.errno in _OF_MEMORY
    return out_of_memory() if is_refused or isinstance(error, MemoryError) else None


@contextmanager
def blaming(folder: Path) -> Iterator[None]:
    """Raise `MachineError` in place of an error of the system that comes of a lack of room."""
    try:
        yield
    except (OSError, MemoryError, CalledProcessError) as error:
        raise (fault_behind(error, folder) or error) from None


@dataclass
class Lows:
    """The least that was free while a command ran. Another job may have let go of it since."""

    disk: int
    memory: int
    has_killed: bool = False  # Whether the kernel ended any process for want of memory.

    @property
    def was_short_of_memory(self) -> bool:
        return self.memory < _LITTLE_MEMORY


@contextmanager
def watching(folder: Path) -> Iterator[Lows]:
    lows, kills = Lows(free(folder), psutil.virtual_memory().available), _kills()
    ended = threading.Event()

    def watch() -> None:
        while not ended.wait(_POLL_SECONDS):
            lows.disk = min(lows.disk, free(folder))
            lows.memory = min(lows.memory, psutil.virtual_memory().available)

    (watcher := threading.Thread(target=watch, daemon=True)).start()
    try:
        yield lows
    finally:
        ended.set()
        watcher.join()
    lows.has_killed = _kills() != kills


def _kills() -> list[str]:
    with suppress(OSError):
        return re.findall(r"oom_kill (\d+)", Path("/proc/vmstat").read_text())
    return []
