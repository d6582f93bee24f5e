"""A test that an investigator proposes, and what it is meant to show."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Symptom:
    """How a test has to fail for that failure to be the reported one."""

    kind: str  # An exception's class name. "AssertionError" for a wrong value.
    text: str = ""  # The failure's message holds this, give or take addresses and white space.


@dataclass(frozen=True)
class Check:
    """One claimed misbehaviour, and the test that fails while it is there."""

    claim: str  # One sentence: "`parse('')` raises `IndexError`."
    test: str  # A `CaseResult.name`.
    symptom: Symptom


@dataclass(frozen=True)
class Candidate:
    """A proposed reproduction. It counts for nothing until the verifier has run it."""

    path: str  # The test file to run.
    files: Mapping[str, str]  # New files only. Empty when `path` is one of the project's tests.
    checks: tuple[Check, ...]
    control: str | None  # A test in the file that passes with and without the bug.
    expected: str  # One sentence on what should happen.
    # The test follows the reported steps with nothing guessed, so that a pass speaks against the
    # report. Without this a pass is never NOT REPRODUCED.
    faithful: bool = False
    reporters_word: bool = False  # Nothing but the report says what the result should be.
    deliberate: str | None = None  # The evidence, if the project means to behave this way.
    untested: tuple[str, ...] = ()  # Material claims of misbehaviour that no check covers.
    intermittent: bool = False  # Said to fail only sometimes, so it is run repeatedly.
    only: tuple[str, ...] = ()  # Run just these tests of the file. For the project's own tests.
    failed_at: str | None = None  # One of `Brief.releases` that is worth trying first.
    # For a test that lets any other error pass, since a fix may raise one: the same files without
    # that allowance. Older code that fails another way must not be taken for code that works.
    strict_files: Mapping[str, str] | None = None
    inputs_from_issue: bool = False
    warnings: tuple[str, ...] = ()  # For those about to paste the test.
    caveats: tuple[str, ...] = ()  # How the test departs from the report, such as a near input.
