"""The pytest plugin that records results. It works with pytest 4 and later."""

from __future__ import annotations

import os
from typing import Any, Generator

import pytest
from verdict_record import describe, emit, observe
from verdict_trace import repository_path

# A pytest that a test starts is part of that test, and must not record results of its own.
os.environ.pop("PYTEST_PLUGINS", None)
os.environ.pop("PYTEST_ADDOPTS", None)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: Any) -> Generator[None, Any, None]:
    with observe(repository_path(str(item.fspath))):
        yield


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: Any, call: Any) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if call.when == "call" or not report.passed:
        outcome = "error" if report.failed and call.when != "call" else report.outcome
        failure = describe(call.excinfo.value) if report.failed and call.excinfo else None
        if failure and failure["kind"] == "Failed":  # From `pytest.fail` and `pytest.raises`.
            failure["kind"] = "AssertionError"
        emit(name=item.name, id=item.nodeid, outcome=outcome, failure=failure)


def pytest_collectreport(report: Any) -> None:
    if report.failed:
        emit(problem="the test file could not be loaded")
