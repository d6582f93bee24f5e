"""Errors that are meant for people."""

from enum import StrEnum


class VerdictError(Exception):
    """A problem the user can mend. The message is one line: the cause, then the next step."""


class MachineFault(StrEnum):
    DISK = "disk"
    MEMORY = "memory"
    REGISTRY = "registry"
    SANDBOX = "sandbox"
    CACHE = "cache"  # Something that Verdict keeps was damaged while a job used it.


class MachineError(VerdictError):
    """A fault of the machine, which may pass. It says nothing about a report or a project."""

    def __init__(self, fault: MachineFault, message: str, *, lasts: bool = False) -> None:
        """One that `lasts` is there without the job too, so the job can't be its cause."""
        super().__init__(message)
        self.fault = fault
        self.lasts = lasts


class DamageError(MachineError):
    """What the job has done so far can't be trusted. A new workspace mends the damage."""

    def __init__(self, what: str) -> None:
        text = f"{what} was damaged during the run. Try again, and check the data folder's disk."
        super().__init__(MachineFault.CACHE, text)


class CancelledError(Exception):
    """The run was told to stop."""
