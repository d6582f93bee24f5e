"""Tells a full disk from a fault of the project, since any command can fail for want of room."""

import shutil
from pathlib import Path

from bot.support.errors import MachineError
from bot.workspace.sandbox.protocol import GIB, MIB

NEEDED = 64 * MIB  # With less, nothing that ran can be trusted to have written what it meant to.
_SIGNS = ("No space left on device", "ENOSPC")


def missing(folder: Path) -> int:
    """How many bytes must be freed before a job can start."""
    return max(0, NEEDED - shutil.disk_usage(folder).free)


def require(folder: Path, output: str = "") -> None:
    """`output` is that of what has just run, which may have freed its files as it failed."""
    free = shutil.disk_usage(folder).free
    if free < NEEDED or (free < 4 * GIB and any(sign in output for sign in _SIGNS)):
        raise MachineError(
            f"The disk of the data folder is full ({free // MIB} MB are free). "
            "Free some room, or set VERDICT_DATA_DIR to a larger disk."
        )
