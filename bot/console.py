"""What a person at a terminal sees of a run while it lasts, and how they stop it."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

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
