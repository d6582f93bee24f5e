"""The record of what was run. It is all that the verdict may rest on."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bot.verify.candidate import Candidate
from bot.workspace.results import TestRun


@dataclass(frozen=True)
class Trial:
    """A candidate's runs in one clean, newly installed checkout."""

    name: str  # "first checkout", "release v1.2.0"
    commit: str
    runs: tuple[TestRun, ...]  # Empty if the commit could not be installed.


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
class Evidence:
    candidate: Candidate
    base: tuple[Trial, ...]
    earlier: tuple[EarlierTrial, ...] = ()
    # The version that the reporter named, unless it is the base commit itself.
    reporters_version: str | None = None
    reported_files: frozenset[str] = frozenset()  # The project's files in the quoted traceback.
    with_fix: TestRun | None = None  # The base with a throwaway fix applied.
    landed: LandedFix | None = None  # Set when the test is this change's own regression test.
    # The base's copy of the project's own test files, to put over those of any other commit.
    tests: Mapping[str, str] = field(default_factory=dict)
