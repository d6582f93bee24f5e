"""A test that an investigator proposes, and what it is meant to show."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from report_formats.model import Ground, Statement


@dataclass(frozen=True)
class Symptom:
    """How a test has to fail for that failure to be the reported one."""

    kind: str  # An exception's class name. "AssertionError" for a wrong value.
    text: str = ""  # The failure's message holds this, give or take addresses and white space.
    assumed: bool = False  # The report says only that it crashes. This error came from a run.


@dataclass(frozen=True)
class Argument:
    parameter: str  # Its name, or its position as digits if the name is not known.
    kinds: tuple[str, ...]  # The names of the value's types, its own class first.
    source: str = ""  # The value as code.
    misfit: str | None = None  # The parameter's annotation, if the value certainly goes against it.


@dataclass(frozen=True)
class ProjectCall:
    """A call that the test itself makes into the project's code."""

    name: str
    path: str | None = None  # Where the function is defined, if that is known.
    line: int | None = None
    arguments: tuple[Argument, ...] = ()


@dataclass(frozen=True)
class Check:
    """One claimed misbehaviour, and the test that fails while it is there."""

    claim: str  # One sentence: "`parse('')` raises `IndexError`."
    test: str  # A `CaseResult.name`.
    symptom: Symptom
    expected: str | None = None  # The wanted value as code, if the test asserts one.
    actual: str | None = None  # The wrong value, as the report gives it or as a run showed it.
    reference: str | None = None  # The other call whose result the test compares with, as code.
    calls: tuple[ProjectCall, ...] = ()  # In order. The last is the one that misbehaves.


@dataclass(frozen=True)
class Candidate:
    """A proposed reproduction. It counts for nothing until the verifier has run it."""

    path: str  # The test file to run.
    files: Mapping[str, str]  # New files only. Empty when `path` is one of the project's tests.
    checks: tuple[Check, ...]
    control: str | None  # A test that passes with and without the bug.
    expected: str  # One sentence on what should happen.
    # One path and its text, if the control has a file of its own. That file is never published.
    control_file: Mapping[str, str] = field(default_factory=dict)
    # The test follows the reported steps with nothing guessed, so that a pass speaks against the
    # report. Without this a pass is never NOT REPRODUCED.
    faithful: bool = False
    doubt: str = ""  # Why it is not, if the investigator can say: a clause, to follow "because".
    # What a model found for and against calling it a fault. The verifier looks for its own first.
    ground: Ground | None = None
    objection: Statement | None = None
    untested: tuple[str, ...] = ()  # Material claims of misbehaviour that no check covers.
    intermittent: bool = False  # Said to fail only sometimes, so it is run repeatedly.
    only: tuple[str, ...] = ()  # Run just these tests of the file. For the project's own tests.
    failed_at: str | None = None  # One of `Brief.releases` that is worth trying first.
    inputs_from_issue: bool = False
    warnings: tuple[str, ...] = ()  # For those about to paste the test.
    caveats: tuple[str, ...] = ()  # How the test departs from the report, such as a near input.
