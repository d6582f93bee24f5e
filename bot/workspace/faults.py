"""Runs a command, and gives its result only if the machine was sound while it ran."""

import re
import signal
import threading
from pathlib import Path

from bot.support.errors import MachineError, MachineFault
from bot.workspace import room
from bot.workspace.sandbox.protocol import Completed, Sandbox, SandboxCommand, SandboxError

_KILLED = (128 + signal.SIGKILL, -signal.SIGKILL)
_ENGINE_FAILED = 125  # What Podman and Docker exit with for a fault of their own.
_LAUNCHERS = re.compile(r"(bwrap|nsenter|setsid|setpriv|prlimit): ")


def run_soundly(
    sandbox: Sandbox, command: SandboxCommand, stop: threading.Event, folder: Path
) -> Completed:
    """Raises `MachineError`. A command that goes over a limit of its own has a result."""
    done = _watched(sandbox, command, stop, folder)
    if not _may_not_have_started(sandbox, done):
        return done
    # A command can print anything, so only one of our own can show that the sandbox is broken.
    if not (trial := sandbox.run(SandboxCommand(["true"]), stop)).ok:
        cause = " ".join(trial.output.split()).rstrip(".")[:200]
        text = f"The sandbox has stopped working ({cause}). Run `verdict doctor` on the worker."
        raise MachineError(MachineFault.SANDBOX, text, lasts=True)
    return _watched(sandbox, command, stop, folder)


def _may_not_have_started(sandbox: Sandbox, done: Completed) -> bool:
    if done.ok or done.exceeded:
        return False
    is_engine = sandbox.has_image and done.exit_code == _ENGINE_FAILED
    return is_engine or bool(_LAUNCHERS.match(done.output))


def _watched(
    sandbox: Sandbox, command: SandboxCommand, stop: threading.Event, folder: Path
) -> Completed:
    try:
        with room.blaming(folder), room.watching(folder) as lows:
            done = sandbox.run(command, stop)
    except SandboxError as error:
        raise MachineError(MachineFault.SANDBOX, str(error), lasts=True) from None
    if lows.disk < room.NEEDED:
        raise room.full_disk(lows.disk)
    if _was_starved(sandbox, done, lows):
        raise room.out_of_memory()
    if done.exit_code < 0 and not done.exceeded:  # Nothing inside can signal the launcher.
        text = "Another process killed the sandbox. Look in the worker's system log."
        raise MachineError(MachineFault.SANDBOX, text)
    return done


def _was_starved(sandbox: Sandbox, done: Completed, lows: room.Lows) -> bool:
    if done.ok or done.exceeded in ("memory", "disk"):
        return False
    if lows.was_short_of_memory:
        return lows.has_killed or done.exceeded == "time"
    # A cap on the worker's service kills with memory to spare. So does a container's own cap.
    is_killed = done.exit_code in _KILLED and not done.exceeded
    return lows.has_killed and is_killed and not sandbox.has_image
