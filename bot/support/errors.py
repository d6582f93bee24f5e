"""Errors that are meant for people."""


class VerdictError(Exception):
    """A problem the user can mend. The message is one line: the cause, then the next step."""


class MachineError(VerdictError):
    """A fault of the machine, which may pass. It says nothing about a report or a project."""


class CancelledError(Exception):
    """The run was told to stop."""
