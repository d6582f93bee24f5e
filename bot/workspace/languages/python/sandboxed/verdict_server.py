"""Records the lines that a process of the application runs for each test of it.

`current-test` holds the test's id, and a file in `servers` says that its process has seen it.
"""

from __future__ import annotations

import os
import threading
from pathlib import Path
from time import sleep

from verdict_record import emit
from verdict_trace import OUT, Tracer

_POLL_SECONDS = 0.05


def start() -> None:
    tracer = Tracer(None)

    def follow() -> None:
        own, seen = Path(OUT, "servers", str(os.getpid())), ""
        own.parent.mkdir(exist_ok=True)
        own.write_text(seen)
        while True:
            sleep(_POLL_SECONDS)
            if (current := Path(OUT, "current-test").read_text()) != seen:
                lines = tracer.take()
                if seen and lines:
                    emit(id=seen, lines=lines)
                own.write_text(seen := current)

    def in_a_thread() -> None:
        threading.Thread(target=follow, daemon=True).start()

    in_a_thread()
    os.register_at_fork(after_in_child=in_a_thread)  # As gunicorn makes its workers.
    tracer.start()
