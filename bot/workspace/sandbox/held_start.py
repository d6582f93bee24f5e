"""Starts bubblewrap in steps, so that the worker can prepare a sandbox before anything runs."""

import fcntl
import json
import os
import signal
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import IO


class HeldStart:
    """bubblewrap waits for its options until `build`, and holds the command until `release`.

    If the worker dies before `build`, bubblewrap has no options, and so no program to run.
    """

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        options, self._options = self._pipe()
        self._info, info = self._pipe()
        held, self._hold = self._pipe()
        self._lifeline, _ = self._pipe()
        self._given = [options, info, held, self._lifeline]
        # Nor does any process list show the options, which may hold an index's password.
        self.arguments = ["--args", str(options.fileno())]
        self.options = ["--info-fd", str(info.fileno()), "--block-fd", str(held.fileno())]
        self.options += ["--sync-fd", str(self._lifeline.fileno())]

    @property
    def descriptors(self) -> list[int]:
        return [file.fileno() for file in self._given]

    def file(self, content: bytes) -> str:
        """The number of a descriptor from which bubblewrap can read `content`."""
        file = self._stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        file.write(content)
        file.seek(0)
        self._given.append(file)
        return str(file.fileno())

    def build(self, launcher: int, options: Sequence[str]) -> int | None:
        """Gives the id of the sandbox's first process, or None if bubblewrap made none."""
        # `--die-with-parent` takes hold only after some milliseconds. From here on, the kernel
        # kills the launcher's group as soon as the worker's end of this pipe closes.
        fcntl.fcntl(self._lifeline, fcntl.F_SETOWN, -launcher)
        fcntl.fcntl(self._lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(self._lifeline, fcntl.F_SETFL, os.O_ASYNC)
        for file in self._given:
            file.close()
        with suppress(BrokenPipeError), self._options:
            self._options.write(os.fsencode("".join(f"{option}\0" for option in options)))
        info = b""
        while not info.endswith(b"}\n") and (line := self._info.readline()):
            info += line
        return int(json.loads(info)["child-pid"]) if info else None

    def release(self) -> None:
        self._hold.close()

    def _pipe(self) -> tuple[IO[bytes], IO[bytes]]:
        reading, writing = os.pipe()
        enter = self._stack.enter_context
        return enter(os.fdopen(reading, "rb")), enter(os.fdopen(writing, "wb"))
