"""Starts bubblewrap in steps, so that the worker can prepare a sandbox before anything runs."""

import json
import os
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import IO

from bot.workspace.sandbox.supervise import run_at_end


class HeldStart:
    """bubblewrap waits for its options until `build`, and holds the command until `release`.

    If the worker dies before `build`, bubblewrap has no options, and so no program to run.
    """

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        options, self._options = self._pipe()
        self._info, info = self._pipe()
        held, self._hold = self._pipe()
        self._given = [options, info, held]
        # Nor does any process list show the options, which may hold an index's password.
        self.arguments = ["--args", str(options.fileno())]
        self.options = ["--info-fd", str(info.fileno()), "--block-fd", str(held.fileno())]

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

    def lend(self, descriptor: int) -> str:
        """The number under which bubblewrap has a copy of `descriptor`."""
        self._given.append(self._stack.enter_context(os.fdopen(os.dup(descriptor), "rb")))
        return str(self._given[-1].fileno())

    def build(self, launcher: int, options: Sequence[str]) -> int | None:
        """Gives the id of the sandbox's first process, or None if bubblewrap made none."""
        # `--die-with-parent` takes hold only once the sandbox is set up.
        watcher = self._stack.enter_context(run_at_end(["kill", "-KILL", f"-{launcher}"]))
        self._stack.callback(watcher.kill)  # Or it could hit a later group with the same number.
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
