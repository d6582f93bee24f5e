"""What Verdict needs of an ecosystem: install, place a test, run it, and say what it did."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from packaging.utils import canonicalize_name

from bot.workspace.checkout import Checkout
from bot.workspace.results import CaseResult, TestRun

# Each extra that a project declares, and the packages that it brings.
Features = Mapping[str, tuple[str, ...]]
# The tests' results, and why the run says nothing, as for `TestRun.problem`.
Recorded = tuple[tuple[CaseResult, ...], str | None]


class InstallError(Exception):
    """The project can't be installed. Never evidence about a bug, nor the reporter's to mend."""

    def __init__(self, problem: str, remedy: str, output: str = "") -> None:
        super().__init__(problem)
        self.problem = problem  # A sentence each.
        self.remedy = remedy
        self.output = output


class MissingRuntimeError(InstallError):
    """This machine has no version of the language that the project allows."""


@dataclass(frozen=True)
class Wanted:
    """What the reporter had. It is untrusted, so it only chooses among what is already known."""

    extras: tuple[str, ...] = ()  # Names of extras, or of the optional packages in them.
    runtime: str | None = None  # "3.9", "18"

    def among(self, declared: Features) -> list[str]:
        """The extras to install, as the project spells them. A package gets its smallest extra."""
        names: dict[str, str] = {}
        for extra in sorted(declared, key=lambda extra: -len(declared[extra])):
            names |= dict.fromkeys(map(canonicalize_name, declared[extra]), extra)
        names |= {canonicalize_name(extra): extra for extra in declared}
        wanted = map(canonicalize_name, self.extras)
        return sorted({names[name] for name in wanted if name in names})

    @property
    def version(self) -> tuple[int, ...]:
        found = re.search(r"\d{1,4}(\.\d{1,4})*", self.runtime or "")
        return tuple(map(int, found[0].split("."))) if found else ()


NOTHING_WANTED = Wanted()


@dataclass(frozen=True)
class Project:
    """What an installation turned out to be."""

    language: str  # The name of a registered language, or "other".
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
    extras: tuple[str, ...] = ()  # The wanted ones that were installed, as keys of `Features`.


@dataclass(frozen=True)
class TestRequest:
    path: str  # The test file.
    # Put in place first: the test and its fixtures, and for a throwaway fix, tracked files.
    files: Mapping[str, str] = field(default_factory=dict)
    only: Sequence[str] = ()  # Names of tests in the file. Empty: all of them.
    seconds: float = 120
    needs_lines: bool = True  # Recording them can make a suite several times slower.


@dataclass(frozen=True)
class Recorder:
    """What is added to a test command, so that the run leaves results, frames and lines."""

    read: Callable[[str], Recorded]  # From the text that the run wrote to `commands.RECORDS`.
    env: Mapping[str, str]
    files: Mapping[str, str] = field(default_factory=dict)


class Toolchain(Protocol):
    """Serves one checkout."""

    locked: bool  # A lockfile fixes the versions, so that a second install needs no pins.

    def optional_features(self) -> Features:
        """Read from the manifests, with nothing installed or run."""

    def install(self, checkout: Checkout, pins: str | None, wanted: Wanted) -> Project:
        """Install and build, or raise `InstallError`."""

    def follow(self, checkout: Checkout, changed: Sequence[str]) -> bool:
        """Rebuild after the checkout moved to another commit. False if it needs a new install."""

    def place_test(self, stem: str, near: str | None) -> str:
        """An unused path for a test called `stem` (snake case) of the code in the file `near`."""

    def run_tests(self, checkout: Checkout, request: TestRequest) -> TestRun:
        """Run in a scratch layer, with no cached result."""


class LanguageToolchain(Toolchain, Protocol):
    """Under a project's own `toolchain.test`, it does everything but start the tests."""

    def recorder(self, request: TestRequest) -> Recorder | None:
        """None if it can't record the runner that `toolchain.test` starts."""
