"""What a test run showed, in the same form for every ecosystem."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

# "failed": the test's body raised. "error": its set-up or tear-down did, which proves nothing.
Outcome = Literal["passed", "failed", "error", "skipped"]
Lines = Mapping[str, frozenset[int]]  # Repository path to line numbers.


@dataclass(frozen=True)
class Frame:
    path: str  # Relative for a file of the repository, absolute for any other.
    line: int
    function: str

    @property
    def in_repository(self) -> bool:
        return not self.path.startswith(("/", "<"))


@dataclass(frozen=True)
class Failure:
    kind: str  # The exception's class, without its module: "KeyError", "AssertionError".
    message: str
    frames: tuple[Frame, ...] = ()  # Outermost first.
    # Set by the verifier, from the source: the project raised it on purpose, or it comes of
    # something that the sandbox lacks, or a selector matched nothing. None for any other failure.
    origin: Literal["refusal", "setting", "selector"] | None = None
    in_request: bool = False  # Also the verifier's: it ended an HTTP request with a server error.

    @property
    def headline(self) -> str:
        first_line = self.message.strip().partition("\n")[0][:300]
        return f"{self.kind}: {first_line}" if first_line else self.kind


@dataclass(frozen=True)
class CaseResult:
    name: str  # As written in the test file: a function's name, or the title given to `it`.
    outcome: Outcome
    failure: Failure | None = None
    # Production lines that this test's body ran, imports aside. None: the toolchain can't tell.
    lines: Lines | None = None
    # Production functions, as "path:name", that a mock or the test's own code stood in for.
    replaced: tuple[str, ...] = ()
    # For a test of the started application: what that printed meanwhile, a PNG of the page as the
    # test left it, and Playwright's trace of a failure.
    app_log: str = ""
    screenshot: bytes | None = field(default=None, repr=False)
    trace: bytes | None = field(default=None, repr=False)


@dataclass(frozen=True)
class TestRun:
    command: tuple[str, ...]  # As a maintainer would type it, at the repository's root.
    cases: tuple[CaseResult, ...]
    output: str
    seconds: float
    # Why the run says nothing about any bug: it could not load, hit a limit, or left no results.
    problem: str | None = None
    changed: tuple[str, ...] = ()  # Tracked files that the run wrote to or removed.
    # For a test of the started application: all the lines to type before `command`, and how it ran.
    setup: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def without_captures(self) -> "TestRun":
        cases = (replace(case, screenshot=None, trace=None) for case in self.cases)
        return replace(self, cases=tuple(cases))

    def case(self, name: str) -> CaseResult | None:
        return next((case for case in self.cases if case.name == name), None)

    @property
    def tally(self) -> str:
        counts = Counter(case.outcome for case in self.cases)
        parts = [f"{count} {outcome}" for outcome, count in sorted(counts.items())]
        return self.problem or ", ".join(parts) or "no tests ran"
