"""Records results under unittest, and so under Django's runner, which is built on it."""

from __future__ import annotations

import sys
import unittest
from typing import Any

from verdict_record import close, describe, emit, observe, take_key
from verdict_trace import repository_path

_OUTCOMES = {
    "addSuccess": "passed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addUnexpectedSuccess": "error",
    "addFailure": "error",  # Unless it came from the test's body.
    "addError": "error",
    "addSubTest": "failed",
}


class _RecordingResult:
    def __init__(self) -> None:
        self._in_body: Any = None  # The test whose body is running.
        self._raised: BaseException | None = None  # By the latest body.

    def watch_bodies(self) -> None:
        run = unittest.TestCase.run

        def watched(test: Any, result: Any = None) -> Any:
            if self._in_body is None:  # Tests that a test runs are part of that test.
                call = test._callTestMethod
                test._callTestMethod = lambda method: self._call(test, call, method)
            return run(test, result)

        unittest.TestCase.run = watched  # type: ignore[method-assign, assignment]

    def watch_results(self, method: str) -> None:
        add = getattr(unittest.TestResult, method)

        def watched(result: Any, test: Any, *details: Any) -> Any:
            if self._in_body in (None, test):
                self._record(method, test, details[-1] if details else None)
            return add(result, test, *details)

        setattr(unittest.TestResult, method, watched)

    def watch_the_end(self) -> None:
        stop = unittest.TestResult.stopTestRun

        def watched(result: Any) -> None:
            if self._in_body is None:
                close(len(result.failures) + len(result.errors))
            stop(result)

        unittest.TestResult.stopTestRun = watched  # type: ignore[method-assign, assignment]

    def _call(self, test: Any, call: Any, method: Any) -> None:
        file = getattr(sys.modules.get(type(test).__module__), "__file__", "<none>")
        self._in_body = test
        try:
            with observe(test.id(), repository_path(file)):
                call(method)
        except BaseException as error:
            self._raised = error
            raise
        finally:
            self._in_body = None

    def _record(self, method: str, test: Any, detail: Any) -> None:
        if type(test).__name__ == "_FailedTest":
            emit(unloadable=True)
        elif detail or method != "addSubTest":
            raised = isinstance(detail, tuple) and method != "addExpectedFailure"
            failure = describe(detail[1], detail[2]) if raised else None
            outcome = "failed" if raised and detail[1] is self._raised else _OUTCOMES[method]
            name = getattr(test, "_testMethodName", str(test))
            emit(name=name, id=test.id(), outcome=outcome, failure=failure)


def start() -> None:
    take_key()
    recorder = _RecordingResult()
    recorder.watch_bodies()
    recorder.watch_the_end()
    for method in _OUTCOMES:
        recorder.watch_results(method)
