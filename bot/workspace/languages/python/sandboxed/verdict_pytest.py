"""The pytest plugin that records results. It works with pytest 4 and later. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import gc
import os
from typing import Any, Generator

import pytest
from verdict_record import close, describe, emit, observe, take_key
from verdict_trace import repository_path

take_key()
# A pytest that a test starts is part of that test, and must not record results of its own.
os.environ.pop("PYTEST_PLUGINS", None)
os.environ.pop("PYTEST_ADDOPTS", None)
# A fifth of a short run goes to collections that walk through pytest's own objects.
gc.freeze()


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main(config: Any) -> Generator[None, Any, None]:
    """Run every test, and in this process, whatever the project's options say."""
    config.option.maxfail = 0
    if hasattr(config.option, "numprocesses"):
        config.option.numprocesses, config.option.dist = 0, "no"
    yield


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: Any) -> Generator[None, Any, None]:
    with observe(item.nodeid, repository_path(str(item.fspath))):
        yield


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: Any, call: Any) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if call.when == "call" or not report.passed:
        outcome = "error" if report.failed and call.when != "call" else report.outcome
        raised = call.excinfo if report.failed else None
        failure = describe(raised.value, raised.tb) if raised else None
        # pytest runs a TestCase's set-up and tear-down as part of the call.
        if failure and getattr(item, "cls", None) and _is_outside_body(failure["frames"]):
            outcome = "error"
        if failure and failure["kind"] == "Failed":  # From `pytest.fail` and `pytest.raises`.
            failure["kind"] = "AssertionError"
        emit(name=item.name, id=item.nodeid, outcome=outcome, failure=failure)


def pytest_collectreport(report: Any) -> None:
    if report.failed:
        emit(unloadable=True)


def pytest_unconfigure(config: Any) -> None:
    summary = getattr(config.pluginmanager.get_plugin("terminalreporter"), "stats", {})
    close(sum(len(summary.get(kind, ())) for kind in ("failed", "error")))


def _is_outside_body(frames: list[Any]) -> bool:
    steps = (frame["function"] for frame in frames if frame["function"].startswith("_call"))
    return next(steps, None) in ("_callSetUp", "_callTearDown", "_callCleanup")
