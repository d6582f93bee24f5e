"""What the built-in investigator needs of a programming language."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from bot.investigators.builtin.commands import Invocation, InvocationOutcome
from bot.investigators.builtin.plan import Plan, PlanRun, Step, StepOutcome
from bot.investigators.builtin.statement import CodePart, PlanStatement
from bot.verify.candidate import Symptom

STEP_SECONDS = 10  # A step that takes longer has timed out.
TOO_SLOW = Symptom("TimeoutError", "did not finish within")  # How a test of a hang fails.

Meanings = dict[str, list[tuple[Step, ...]]]  # For a name, each way to supply it, best first.


@dataclass(frozen=True)
class Surroundings:
    """What a test sets up around its steps, and undoes afterwards."""

    files: Mapping[str, str] | None = None  # In a temporary folder. None: it needs no folder.
    seconds: int | None = None  # It fails if its last line takes longer.
    environment: Mapping[str, str] = field(default_factory=dict)


class DraftFile(Protocol):
    """A test file that is being written. Values and lines are code."""

    path: str

    def lines(self, run: PlanRun) -> list[list[str]]:
        """The lines of each step. There are none for what goes to the top of the file."""

    def evaluate(self, value: str) -> str: ...

    def assign(self, name: str, value: str) -> str: ...

    def viewed(self, value: str, view: str) -> str: ...

    def printed(self, lines: Sequence[str]) -> tuple[list[str], str]:
        """Lines that run `lines`, and the value of what those printed."""

    def check(self, actual: str, wanted: str, *, equal: bool = True, message: str = "") -> str: ...

    def check_raises(self, line: str, kind: str) -> tuple[str, Symptom]:
        """A line that fails unless `line` raises an error, and the way in which it fails."""

    def check_lacks(self, text: str, parts: Sequence[str], message: str) -> str:
        """A line that fails if the value `text` holds all of `parts`."""

    def invoke(self, invocation: Invocation, seconds: int | None = None) -> str:
        """A value with `stdout` and `files`, from a run in the test's folder. A crash fails it."""

    def crash(self, invocation: Invocation) -> list[str]:
        """Lines that fail with the very error that ends the program, if one does."""

    def load_project(self, run: PlanRun | None) -> list[str]:
        """Lines that do no more than load the code that `run` uses."""

    def add(self, subject: str, title: str, lines: Sequence[str], around: Surroundings) -> str:
        """Add a test, and return its name."""

    def text(self) -> str: ...


class PlanLanguage(Protocol):
    """Serves one bench."""

    def read(self, source: str, fence: str) -> list[PlanStatement]:
        """Quoted code as statements. Empty if it is not code in this language."""

    def statement(self, text: str) -> PlanStatement:
        """Code that Verdict put together, checked as quoted code is."""

    def parts(self, text: str) -> tuple[CodePart, ...]:
        """Those of a whole file."""

    def literal(self, text: str) -> str | None:
        """A quoted value as the view `VALUE` writes it. None unless it is a literal."""

    def equal(self, first: str, second: str) -> bool:
        """Whether a test would take two literals for equal."""

    def quoted(self, text: str) -> str:
        """The literal for a text."""

    def arguments(self, words: Sequence[str]) -> PlanStatement:
        """What gives a script its command line, which starts with its own name."""

    def entry_points(self, words: Collection[str]) -> list[str]:
        """The functions that the project exports under these names, as code to call."""

    def tidied(self, plan: Plan) -> list[Step]:
        """The steps, without the damage that pasting does to code in this language."""

    def meanings(self, names: Sequence[str], steps: Sequence[Step]) -> Meanings:
        """What free names may stand for. Those that the language itself gives are left out."""

    def vetted(self, steps: Sequence[Step]) -> list[Step]:
        """With each step left out that names what a plan may not."""

    def run(self, plans: Sequence[Plan], seconds: float) -> list[Sequence[StepOutcome]]:
        """Run each plan in a new process, in order, and return those that `seconds` allowed."""

    def mended(self, step: Step, outcome: StepOutcome) -> Step:
        """A better step, if its run shows how to make one."""

    def invoke(self, invocations: Sequence[Invocation], seconds: float) -> list[InvocationOutcome]:
        """Like `run`, for the project's own programs."""

    def draft(self, stem: str, near: str | None) -> DraftFile:
        """A new file for tests of the code in the file `near`."""
