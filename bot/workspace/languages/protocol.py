"""What Verdict needs of an ecosystem: install, place a test, run it, and say what it did."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from bot.workspace.checkout import Checkout
from bot.workspace.results import TestRun
from bot.workspace.sandbox.protocol import Completed


class InstallError(Exception):
    """The project can't be installed. Never evidence about a bug, nor the reporter's to mend."""

    def __init__(self, problem: str, remedy: str, output: str = "") -> None:
        super().__init__(problem)
        self.problem = problem  # A sentence each.
        self.remedy = remedy
        self.output = output


@dataclass(frozen=True)
class Project:
    """What an installation turned out to be."""

    language: Literal["python", "javascript", "other"]
    runtime: str  # "Python 3.11.7"
    runner: str  # "pytest", "unittest", "django", "vitest", "jest", "mocha", "node", "custom"
    runner_version: str = ""
    setup: tuple[str, ...] = ()  # Shell lines with which a maintainer gets the same installation.
    modules: tuple[str, ...] = ()  # The names by which the project's own code is imported.
    programs: Mapping[str, str] = field(default_factory=dict)  # Declared entry point to target.
    lockfile: str | None = None
    dependencies: Mapping[str, str] = field(default_factory=dict)  # Name to installed version.
    pins: str | None = None  # Makes another install of this commit resolve the same versions.
    notes: tuple[str, ...] = ()  # For the report, such as a wanted runtime that is missing.


@dataclass(frozen=True)
class TestRequest:
    path: str  # The test file.
    # Put in place first: the test and its fixtures, and for a throwaway fix, tracked files.
    files: Mapping[str, str] = field(default_factory=dict)
    only: Sequence[str] = ()  # Names of tests in the file. Empty: all of them.
    seconds: float = 120
    needs_lines: bool = True  # Recording them can make a suite several times slower.


class Toolchain(Protocol):
    """Serves one checkout. It is made by its module's `detect(tree, config)`."""

    @property
    def locked(self) -> bool:
        """Whether a lockfile fixes the versions, so that a second install needs no pins."""

    def install(self, checkout: Checkout, pins: str | None) -> Project:
        """Install and build, or raise `InstallError`."""

    def follow(self, checkout: Checkout, changed: Sequence[str]) -> bool:
        """Rebuild after the checkout moved to another commit. False if it needs a new install."""

    def place_test(self, stem: str, near: str | None) -> str:
        """An unused path for a test called `stem` (snake case) of the code in the file `near`."""

    def run_tests(self, checkout: Checkout, request: TestRequest) -> TestRun:
        """Run in a scratch layer, with no cached result."""


def limit_problem(done: Completed) -> str | None:
    """`TestRun.problem` for a run that was ended at a limit."""
    return f"stopped at the {done.exceeded} limit" if done.exceeded else None
