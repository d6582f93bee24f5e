"""Traces a Python process that a test starts, so that a command-line test counts its lines."""

import atexit
import os

if os.environ.get("VERDICT_TRACE_CHILD"):
    from verdict_record import emit
    from verdict_trace import Tracer

    _tracer = Tracer(None)
    atexit.register(lambda: emit(lines=_tracer.stop()))
    _tracer.start()
