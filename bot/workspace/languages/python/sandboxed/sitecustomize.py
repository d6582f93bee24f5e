"""Runs as each Python process starts: in an install, in unittest, as a server or a test's child."""

import atexit
import os

if os.environ.get("VERDICT_BYTECODE"):
    import verdict_bytecode

    verdict_bytecode.reuse(os.environ["VERDICT_BYTECODE"])
elif os.environ.pop("VERDICT_RECORD_UNITTEST", None):
    import verdict_unittest

    verdict_unittest.start()
elif os.environ.get("VERDICT_SERVER"):
    import verdict_server

    verdict_server.start()
elif os.environ.get("VERDICT_TRACE_CHILD"):
    from verdict_record import emit
    from verdict_trace import Tracer

    _test_id, _tracer = os.environ["VERDICT_TRACE_CHILD"], Tracer(None)
    atexit.register(lambda: emit(id=_test_id, lines=_tracer.stop()))
    _tracer.start()
