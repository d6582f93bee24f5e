"""What an investigator is given, and what it may propose."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from bot.config import RepositoryConfig
from bot.triage.reading import Reading
from bot.triage.snapshot import IssueSnapshot
from bot.workspace.bench import Bench
from report_formats.model import Claim, Cost, Location, Recommendation, Verdict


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


@dataclass(frozen=True)
class Opinion:
    """Of a pull request, from reading its diff."""

    recommendation: Recommendation
    findings: tuple[str, ...]


@dataclass(frozen=True)
class Explanation:
    """An investigator's account of its first candidate, or of why it has none."""

    summary: str = ""
    # The verdicts that the summary was written for. Under any other it is left out.
    verdicts: tuple[Verdict, ...] = ()
    intended: bool = False  # `locations` show that the project means to behave as reported.
    claims: tuple[Claim, ...] = ()  # Beyond the checks. Each is tied to recorded evidence.
    cause: str = ""
    locations: tuple[Location, ...] = ()
    fix: str = ""  # A proposed fix, or the next experiment.
    fixed_files: Mapping[str, str] = field(default_factory=dict)  # A throwaway fix: path to text.
    needs_decision: bool = False  # The fix picks among behaviours that a maintainer should choose.
    pull_requests: Mapping[int, Opinion] = field(default_factory=dict)


@dataclass(frozen=True)
class Investigation:
    candidates: tuple[Candidate, ...] = ()  # Best first. Those that pass at the base belong too.
    tried: tuple[str, ...] = ()  # A sentence for each thing that led nowhere or was left out.
    questions: tuple[str, ...] = ()  # At most two, and only what the reporter can supply.
    ran_quoted_code: bool = False  # So it might get further on the code that the reporter had.
    explanation: Explanation | None = None
    cost: Cost = field(default_factory=Cost)
    logs: Mapping[str, str] = field(default_factory=dict)  # File name to text, kept with the run.


@dataclass(frozen=True)
class Brief:
    issue: IssueSnapshot
    reading: Reading
    bench: Bench  # The base commit, installed.
    config: RepositoryConfig
    hint: str = ""  # What followed `/triage`. As untrusted as the issue.
    earlier: Investigation | None = None  # What the investigator before this one found.
    # Tag to a function that installs it, newest first. The function raises `InstallError`.
    releases: Mapping[str, Callable[[], Bench]] = field(default_factory=dict)


class Investigator(Protocol):
    def investigate(self, brief: Brief) -> Investigation: ...
