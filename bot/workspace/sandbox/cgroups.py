"""Caps on memory and processes that the kernel enforces, where a cgroup (v2) is the worker's own.

That cgroup holds `worker`, and one for each job with the cap on memory. A job's holds one for each
of its running commands, with the cap on processes.
"""

import os
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from bot.workspace.sandbox.caps import JobCaps
from bot.workspace.sandbox.protocol import SandboxError

_ROOT = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")
_WORKER = "worker"
_CONTROLLERS = "+memory +pids"
_MARKS = {"user.delegate", "trusted.delegate"}  # systemd sets them.
_EMPTYING_POLLS, _EMPTYING_POLL_SECONDS = 500, 0.01
_changing_jobs = threading.Lock()


@cache
def delegated() -> Path | None:
    """The worker's own cgroup, made ready for jobs. None if it has none."""
    with suppress(OSError, StopIteration):
        lines = _MEMBERSHIP.read_text().splitlines()
        own = _ROOT / next(line.removeprefix("0::/") for line in lines if line.startswith("0::/"))
        own = own.parent if own.name == _WORKER else own
        offered = (own / "cgroup.controllers").read_text().split()
        if _is_handed_over(own) and {"memory", "pids"} <= {*offered}:
            # A cgroup that shares its memory out can't hold a process itself.
            (own / _WORKER).mkdir(exist_ok=True)
            for pid in (own / "cgroup.procs").read_text().split():
                with suppress(ProcessLookupError):
                    (own / _WORKER / "cgroup.procs").write_text(pid)
            (own / "cgroup.subtree_control").write_text(_CONTROLLERS)
            return own
    return None


def _is_handed_over(cgroup: Path) -> bool:
    """Being able to write to it is no sign. Root can write to all, and a user to a terminal's."""
    is_given = cgroup.stat().st_uid == os.geteuid() != cgroup.parent.stat().st_uid
    return is_given or not _MARKS.isdisjoint(os.listxattr(cgroup))


class CommandCgroup:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._overruns = _count(folder.parent, "oom")

    def add(self, pid: int) -> None:
        with suppress(ProcessLookupError):
            (self._folder / "cgroup.procs").write_text(str(pid))

    def was_killed_at_cap(self) -> bool:
        """A kill while the job was within its cap was for the machine's own lack of memory."""
        has_overrun = _count(self._folder.parent, "oom") > self._overruns
        return has_overrun and _count(self._folder, "oom_kill") > 0


@contextmanager
def command_cgroup(own: Path, job: JobCaps, processes: int) -> Iterator[CommandCgroup]:
    """Raises `SandboxError`."""
    folder = own / f"job-{job.name}" / uuid.uuid4().hex
    try:
        yield _create(folder, job.memory_bytes, processes)
    finally:
        _remove(folder)


def _create(folder: Path, memory_bytes: int, processes: int) -> CommandCgroup:
    job = folder.parent
    try:
        with _changing_jobs:
            folder.mkdir(parents=True)
        (job / "cgroup.subtree_control").write_text(_CONTROLLERS)
        (job / "memory.max").write_text(str(memory_bytes))
        if (job / "memory.swap.max").exists():
            (job / "memory.swap.max").write_text("0")
        (folder / "memory.oom.group").write_text("1")  # A command ends whole.
        (folder / "pids.max").write_text(str(processes))
        return CommandCgroup(folder)
    except OSError as error:
        raise SandboxError(
            f"A job's cgroup can't be made in {job.parent} ({error.strerror}). Restart the worker."
        ) from None


def _remove(folder: Path) -> None:
    for _ in range(_EMPTYING_POLLS):  # Killed processes take a moment to go.
        with suppress(OSError):
            folder.rmdir()
        if not folder.exists():
            break
        time.sleep(_EMPTYING_POLL_SECONDS)
    with _changing_jobs, suppress(OSError):  # It stays while the job runs another command.
        folder.parent.rmdir()


def _count(cgroup: Path, event: str) -> int:
    counts = dict(map(str.split, (cgroup / "memory.events").read_text().splitlines()))
    return int(counts[event])
