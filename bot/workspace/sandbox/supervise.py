"""Watch a running sandbox: keep its output bounded, and end it at a limit."""

import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress

from bot.support.errors import CancelledError
from bot.workspace.sandbox.caps import DiskWatch, Exceeded
from bot.workspace.sandbox.cgroups import CommandCgroup
from bot.workspace.sandbox.protocol import Completed, SandboxCommand

_POLL_SECONDS = 0.1


class _Output:
    """The first quarter and the last three quarters of what fits in `limit` bytes."""

    def __init__(self, limit: int) -> None:
        self._head_size = limit // 4
        self._limit = limit
        self._kept = bytearray()
        self._dropped = 0

    def add(self, data: bytes) -> None:
        self._kept += data
        if (excess := len(self._kept) - self._limit) > 0:
            del self._kept[self._head_size : self._head_size + excess]
            self._dropped += excess

    def text(self) -> str:
        gap = f"\n[{self._dropped} bytes of output left out]\n".encode() if self._dropped else b""
        head, tail = self._kept[: self._head_size], self._kept[self._head_size :]
        return (head + gap + tail).decode(errors="replace")


def supervise(
    argv: Sequence[str],
    command: SandboxCommand,
    stop: threading.Event | None,
    *,
    pass_fds: Sequence[int] = (),
    on_start: Callable[[int], None] = lambda launcher: None,
    cgroup: CommandCgroup | None = None,
) -> Completed:
    """Run `argv`, a launcher whose death ends all it started, under `command`'s limits.

    One that is given a `cgroup` must start nothing before `on_start` is called.
    """
    if stop and stop.is_set():
        raise CancelledError
    written = [folder for mount in command.mounts if (folder := mount.written_folder)]
    disk = DiskWatch(written, command.limits.disk_bytes)
    output = _Output(command.limits.output_bytes)
    exceeded: Exceeded | None = None
    start = time.monotonic()
    process = subprocess.Popen(
        argv,
        env={},  # The launcher is process 1 inside, where its environment can be read.
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        pass_fds=pass_fds,
        start_new_session=True,
    )
    counted = command.job.counting(process.pid) if command.job and not cgroup else nullcontext()
    with process, counted:
        try:
            if cgroup:
                cgroup.add(process.pid)
            on_start(process.pid)
            for data in _read_until_exit(process):
                output.add(data)
                if stop and stop.is_set():
                    raise CancelledError
                if exceeded := _limit_reached(command, process.pid, start, disk):
                    break
        finally:
            # The whole group, since a sandbox that is still starting would survive its launcher.
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
    if cgroup and cgroup.was_killed_at_cap():
        exceeded = "memory"
    return Completed(process.returncode, output.text(), time.monotonic() - start, exceeded)


def run_at_end(argv: Sequence[str]) -> subprocess.Popen[bytes]:
    """A watcher that runs `argv` when its `with` block ends, and also if this process is killed."""
    return subprocess.Popen(
        ["/bin/sh", "-c", 'read -r line; "$@"', "watcher", *argv],
        env={},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _limit_reached(
    command: SandboxCommand, launcher: int, start: float, disk: DiskWatch
) -> Exceeded | None:
    if time.monotonic() - start > command.limits.seconds:
        return "time"
    if disk.exceeded():
        return "disk"
    return command.job.exceeded(launcher) if command.job else None


def _read_until_exit(process: subprocess.Popen[bytes]) -> Iterator[bytes]:
    """The output as it comes. While there is none, it gives an empty piece at each poll."""
    assert process.stdout
    pipe = select.poll()
    pipe.register(process.stdout, select.POLLIN)
    while True:
        if not pipe.poll(_POLL_SECONDS * 1000):
            yield b""
        elif data := os.read(process.stdout.fileno(), 1 << 16):
            yield data
        else:
            with suppress(subprocess.TimeoutExpired):  # It may run on with its output closed.
                process.wait(_POLL_SECONDS)
                return
            yield b""
