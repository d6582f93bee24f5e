"""Work that a process repeats for as long as it runs, through any outage."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from bot.support.logs import Outage

log = logging.getLogger(__name__)

_STOP_SECONDS = 3


class Chore(NamedTuple):
    """Done every so many seconds, in a thread of its own."""

    task: str  # For the log, after "Cannot".
    do: Callable[[], object]
    seconds: float
    waits_first: bool = False


@contextmanager
def repeating(*chores: Chore) -> Iterator[None]:
    stop = threading.Event()

    def repeat(chore: Chore) -> None:
        outage = Outage(log, chore.task)
        stop.wait(chore.seconds if chore.waits_first else 0)
        while not stop.is_set():
            with outage:
                chore.do()
            stop.wait(max(chore.seconds, 1) if outage.ongoing else chore.seconds)

    threads = [threading.Thread(target=repeat, args=[chore], daemon=True) for chore in chores]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        deadline = time.monotonic() + _STOP_SECONDS
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))
