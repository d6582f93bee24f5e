"""Starts recording in a runner that has no plugins, and in a process that a test starts."""

import atexit
import os

if os.environ.pop("VERDICT_RECORD_UNITTEST", None):
    import verdict_unittest

    verdict_unittest.start()
elif os.environ.get("VERDICT_TRACE_CHILD"):
    from verdict_record import emit
    from verdict_trace import Tracer

    _tracer = Tracer(None)
    atexit.register(lambda: emit(lines=_tracer.stop()))
    _tracer.start()
