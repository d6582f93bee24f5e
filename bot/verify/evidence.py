"""The record of what was run. It is all that the verdict may rest on."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bot.verify.candidate import Candidate
from bot.workspace.results import TestRun
from report_formats.model import Ground, Statement


@dataclass(frozen=True)
class Trial:
    """A candidate's runs in one clean, newly installed checkout."""

    name: str  # "first checkout", "release v1.2.0"
    commit: str
    runs: tuple[TestRun, ...]  # Empty if the commit could not be installed.
    control: TestRun | None = None  # The run of `Candidate.control_file`.


@dataclass(frozen=True)
class EarlierTrial(Trial):
    is_reporters: bool = False  # This is the version that the reporter named.
    # A failure here means a fix that the base has and the reporter lacks. Not so for a commit
    # older than the reporter's version, or newer than the base.
    shows_a_fix: bool = True


@dataclass(frozen=True)
class LandedFix:
    """A change in the base's history that closed the issue, or that a maintainer linked to it."""

    commit: str
    pull_request: int | None = None

    @property
    def name(self) -> str:
        if self.pull_request:
            return f"pull request {self.pull_request}"
        return f"commit `{self.commit[:7]}`"


@dataclass(frozen=True)
class Standing:
    """What speaks for and against calling a shown behaviour a fault."""

    ground: Ground | None = None
    objection: Statement | None = None  # Shows that it is deliberate, or that the call is a misuse.
    context: Statement | None = None  # What the project does say, which settles nothing.


@dataclass(frozen=True)
class Mismatch:
    """A condition of the reporter's that the test lacks, and that could matter."""

    text: str  # A clause.
    blamed: bool = False  # The report itself ties the bug to it.
    question: str | None = None  # Set if the reporter's answer would let Verdict match it.


@dataclass(frozen=True)
class Evidence:
    candidate: Candidate
    base: tuple[Trial, ...]
    earlier: tuple[EarlierTrial, ...] = ()
    # The version that the reporter named, unless it is the base commit itself.
    reporters_version: str | None = None
    reported_files: frozenset[str] = frozenset()  # The project's files in the quoted traceback.
    standings: Mapping[str, Standing] = field(default_factory=dict)  # By the name of the test.
    mismatches: tuple[Mismatch, ...] = ()
    # The tests whose error or wrong value the report does not give, so that any might pass for it.
    undescribed: frozenset[str] = frozenset()
    with_fix: TestRun | None = None  # The base with a throwaway fix applied.
    landed: LandedFix | None = None  # Set when the test is this change's own regression test.
    # The base's copy of the project's own test files, to put over those of any other commit.
    tests: Mapping[str, str] = field(default_factory=dict)
