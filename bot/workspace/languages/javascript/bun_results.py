"""Settles the results of `bun test` from two sources.

The recorder sees errors and lines, but not all that fails a test. Bun's JUnit report has each
outcome, but before version 1.4 it calls any error an assertion's, and gives no text.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from xml.etree import ElementTree

from bot.workspace.checkout import OUT
from bot.workspace.results import CaseResult, Failure

JUNIT = f"{OUT}/junit.xml"
OPTIONS = ("--reporter=junit", f"--reporter-outfile={JUNIT}")
COVERAGE_OPTIONS = ("--coverage", "--coverage-reporter=lcov", f"--coverage-dir={OUT}/coverage")
_UNFINISHED = "Unfinished"  # The recorder's kind of failure for a body that Bun gave up on.
# Bun reports a hook that failed, and an error outside any test, as tests with these names.
_NO_TESTS = ("(unnamed)", "(unhandled error)")


def settled(recorded: Sequence[CaseResult], junit: str) -> tuple[CaseResult, ...]:
    left, cases = list(recorded), []
    for reported in _reported(junit):
        own = next((case for case in left if case.name == reported.name), None)
        if own:
            left.remove(own)
        cases.append(_joined(own, reported) if own else reported)
    # The report leaves out the tests that a hook kept from running.
    return (*cases, *(case for case in left if case.outcome == "error" or not cases))


def only_missed_threshold(configuration: str, output: str) -> bool:
    """Recording lines turns coverage on, and one file never meets a threshold for the suite."""
    is_clean = re.search(r"(?m)^ 0 fail$", output) and not re.search(r"(?m)^ \d+ errors?$", output)
    return "coverageThreshold" in configuration and bool(is_clean)


def _joined(own: CaseResult, reported: CaseResult) -> CaseResult:
    knows_why = own.failure and own.failure.kind != _UNFINISHED
    if knows_why and (own.outcome == "error" or reported.failure):
        return own
    return replace(own, outcome=reported.outcome, failure=reported.failure)


def _reported(junit: str) -> Iterator[CaseResult]:
    """The test could have written any of it, and entities can expand without bound."""
    try:
        suites = ElementTree.fromstring("" if "<!DOCTYPE" in junit else junit)
    except ElementTree.ParseError:
        return
    for case in suites.iter("testcase"):
        if (name := case.get("name", "")) in _NO_TESTS:
            continue
        if (failed := case.find("failure")) is None:
            yield CaseResult(name, "passed" if case.find("skipped") is None else "skipped")
        elif (message := failed.get("message", "")) or failed.get("type") == "TimeoutError":
            yield CaseResult(name, "failed", Failure(failed.get("type", "Error"), message))
        else:
            yield CaseResult(name, "error", Failure("Error", "Bun gives no reason for the failure"))
