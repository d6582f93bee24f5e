"""What a person at a terminal sees of a run while it lasts, and how they stop it."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Self

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    SpinnerColumn,
    TextColumn,
    TimeElapsedColumn,
)

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def stoppable() -> Iterator[threading.Event]:
    """On Ctrl-C or SIGTERM, set the event, let the block clean up, and exit as shells expect."""
    stop = threading.Event()
    received: int = signal.SIGINT

    def interrupt(number: int, _: FrameType | None) -> None:
        nonlocal received
        received = number
        stop.set()  # For other threads. The exception reaches only this one.
        raise KeyboardInterrupt

    previous = {number: signal.signal(number, interrupt) for number in _STOP_SIGNALS}
    try:
        yield stop
    except KeyboardInterrupt:
        print("verdict: Stopped.", file=sys.stderr)
        raise SystemExit(128 + received) from None
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextmanager
def stages() -> Iterator[Callable[[str], None]]:
    """Give a function to call as each stage begins. The stages are shown on standard error."""
    console = Console(stderr=True)
    if not console.is_interactive:
        started = time.monotonic()
        yield lambda name: print(f"[{time.monotonic() - started:5.1f} s] {name}", file=sys.stderr)
        return

    columns = (
        SpinnerColumn(finished_text="·"),
        TextColumn("{task.description}", markup=False),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=console) as display:

        def finish() -> None:
            for task in display.task_ids:
                display.update(task, completed=1)

        def begin(name: str) -> None:
            finish()
            display.add_task(name, total=1)

        try:
            yield begin
        finally:
            finish()


class Bar:
    """Progress through a list, on standard error. Without a terminal, a line for each item."""

    def __init__(self, total: int) -> None:
        console = Console(stderr=True)
        self._display = Progress(
            BarColumn(24),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False),
            console=console,
            transient=True,
            disable=not console.is_interactive,
        )
        self._task = self._display.add_task("", total=total)
        self._total, self._done, self._item = total, 0, ""

    def __enter__(self) -> Self:
        self._display.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._display.stop()

    def begin(self, item: str) -> None:
        self._item = item

    def stage(self, name: str) -> None:
        self._display.update(self._task, description=f"{self._item} {name}".strip())

    def announce(self, name: str) -> None:
        """A stage that a log must show too."""
        self.stage(name)
        if self._display.disable:
            print(name, file=sys.stderr)

    def advance(self, result: str) -> None:
        self._done += 1
        self._display.advance(self._task)
        if self._display.disable:
            print(f"[{self._done}/{self._total}] {self._item} {result}", file=sys.stderr)
