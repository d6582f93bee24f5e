"""What Verdict needs of an ecosystem: install, place a test, run it, and say what it did."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from packaging.utils import canonicalize_name

from bot.workspace.checkout import Checkout
from bot.workspace.patching import Overlay
from bot.workspace.results import CaseResult, TestRun
from bot.workspace.versions import Numbers, numbers_in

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
        self.may_be_the_caches = False  # Whether a damaged download cache could be the cause.


class MissingRuntimeError(InstallError):
    """This machine has no version of the language that the project allows."""


@dataclass(frozen=True)
class Wanted:
    """What the reporter had. It is untrusted, so it only chooses among what is already known."""

    extras: tuple[str, ...] = ()  # Names of extras, or of the optional packages in them.
    runtime: str | None = None  # "3.9", "18"
    outweighs_pin: bool = False  # The runtime is the base's, which an earlier commit should share.

    def among(self, declared: Features) -> list[str]:
        """The extras to install, as the project spells them. A package gets its smallest extra."""
        names: dict[str, str] = {}
        for extra in sorted(declared, key=lambda extra: -len(declared[extra])):
            names |= dict.fromkeys(map(canonicalize_name, declared[extra]), extra)
        names |= {canonicalize_name(extra): extra for extra in declared}
        wanted = map(canonicalize_name, self.extras)
        return sorted({names[name] for name in wanted if name in names})

    @property
    def version(self) -> Numbers:
        return numbers_in(self.runtime or "")


NOTHING_WANTED = Wanted()


@dataclass(frozen=True)
class Project:
    """What an installation turned out to be."""

    language: str  # The name of a registered language, or "other".
    runtime: str  # "Python 3.11.7"
    runner: str  # "pytest", "unittest", "django", "vitest", "jest", "mocha", "node", "custom"
    runner_version: str = ""
    setup: tuple[str, ...] = ()  # Shell lines that a maintainer types in its folder to get it.
    modules: tuple[str, ...] = ()  # The names by which the project's own code is imported.
    programs: Mapping[str, str] = field(default_factory=dict)  # Declared entry point to target.
    lockfile: str | None = None
    dependencies: Mapping[str, str] = field(default_factory=dict)  # Name to installed version.
    is_locked: bool = False  # The same inputs will always give the same versions.
    variables: tuple[str, ...] = ()  # Those that were set for its tests.
    folder: str = ""  # In the repository.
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
    needs_trace: bool = False  # Playwright's, of a test that fails in the browser.
    overlay: Overlay | None = None  # An untrusted change, which is put in place after `files`.
    # Verdict's own code is the test, and adds answers to the records, so they are not checked.
    is_probe: bool = False

    @property
    def changed(self) -> dict[str, str]:
        """The overlay's files, new ones included. They count as the project's own."""
        texts = self.overlay.texts if self.overlay else {}
        return {path: text for path, text in texts.items() if text is not None}

    @property
    def placed(self) -> dict[str, str]:
        """Each file that the run has in place of the commit's, or beside them."""
        return {**self.files, **self.changed}


@dataclass(frozen=True)
class Recorder:
    """What is added to a test command, so that the run leaves results, frames and lines."""

    read: Callable[[str], Recorded]  # From the plain lines of `commands.RECORDS`.
    env: Mapping[str, str]
    files: Mapping[str, str] = field(default_factory=dict)


class Toolchain(Protocol):
    """Serves one project at one commit. Every path is relative to the repository's root.

    An installation outlives its process, so `install` keeps nothing in the toolchain. All that
    tests need is in the `Project`, the checkout's record or its files, where `attach` finds it.
    """

    def declared(self) -> Project:
        """As much as the manifests say, with nothing installed or run. It has no runtime."""

    def optional_features(self) -> Features:
        """Also from the manifests."""

    def install(self, checkout: Checkout, wanted: Wanted) -> Project:
        """Install and build, or raise `InstallError`."""

    def attach(self, checkout: Checkout, project: Project) -> None:
        """Take up an installation, which may have been made at another commit."""

    def warm_up(self, checkout: Checkout) -> None:
        """Fill the runner's caches from the project's own tests, just before the seal."""

    def place_test(self, stem: str, near: str | None) -> str:
        """An unused path for a test called `stem` (snake case) of the code in the file `near`."""

    def run_tests(self, checkout: Checkout, request: TestRequest) -> TestRun:
        """Run in a scratch layer, with no cached result."""


class LanguageToolchain(Toolchain, Protocol):
    """Under a project's own `toolchain.test`, it does everything but start the tests."""

    def recorder(self, request: TestRequest) -> Recorder | None:
        """None if it can't record the runner that `toolchain.test` starts."""
