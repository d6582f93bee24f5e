"""Plans, what running them showed, and what a test of them must check. The same in any language."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from bot.investigators.builtin.statement import PlanStatement
from bot.issue.reading import ReportedError, Role
from bot.verify.candidate import ProjectCall
from bot.workspace.results import Failure

PLAN = "<plan>"  # The `Frame.path` of a plan's own code.
NETWORK = "it uses the network"  # A `StepOutcome.refused`.
# A view is a way to look at a step's result. All views but the literal ones are text.
VALUE = "value"  # The result itself, where it is built of the language's literals alone.
LITERAL_VIEWS = (VALUE, "json")
STDOUT = "stdout"  # What a step printed, where it has no value.


@dataclass(frozen=True)
class Step:
    """A statement, and what the report says about it."""

    statement: PlanStatement
    block: int | None = None  # Which piece of quoted code it is from. None: a repair added it.
    inline: bool = False  # From a code span, which may be a mere mention.
    role: Role = Role.NEUTRAL
    marked: bool = False  # The role was said of this very statement, not of its whole block.
    altered: bool = False  # A repair changed what it does.
    displayed: bool = False  # The reporter looked at its value, so a run renders it.
    actual: str | None = None
    shared: bool = False  # `actual` is the output of all the block's displayed steps together.
    expected: str | None = None
    shared_expected: str | None = None  # The output that is wanted of all of them together.
    error: ReportedError | None = None  # Shown as its result.
    is_reference: bool = False  # It is the call that the next step's `expected` spells out.
    # It may be the very API reported. A run stops any other step that goes to evaluate text or
    # start a process.
    reported: bool = False
    # A goal sets these two: the view that the test looks at, and the literal to compare it with.
    view: str | None = None
    compared: str | None = None


@dataclass(frozen=True)
class Plan:
    steps: tuple[Step, ...]
    files: Mapping[str, str] = field(default_factory=dict)  # Fixtures, in a temporary folder.
    missing: frozenset[str] = frozenset()  # Names that no repair could supply.

    def with_steps(self, steps: Iterable[Step]) -> Self:
        return replace(self, steps=tuple(steps))

    @property
    def used_files(self) -> dict[str, str]:
        texts = {text.removeprefix("./") for step in self.steps for text in step.statement.texts}
        return {path: text for path, text in self.files.items() if path in texts}


@dataclass(frozen=True)
class Ending:
    """How a step or a program ended."""

    failure: Failure | None = None
    explicit: bool = False  # The failure came from a `raise` or `throw` statement.
    timed_out: bool = False
    hazard: str | None = None  # What a `reported` step did: "evaluates text as code".
    refused: str | None = None  # Why it was stopped, or never run: "it uses the network".

    @property
    def ok(self) -> bool:
        return not (self.failure or self.timed_out or self.refused)


@dataclass(frozen=True)
class StepOutcome(Ending):
    wrapped: tuple[Failure, ...] = ()  # The errors inside `failure`, if that is a group of them.
    views: Mapping[str, str] = field(default_factory=dict)  # The one that the reporter saw first.
    failed_view: str | None = None  # The failure came from rendering the value in this way.
    reached: bool = False  # It ran some of the project's code, imports aside.
    calls: tuple[ProjectCall, ...] = ()
    writes: bool = False  # It made files in the current folder.
    exits: bool = False  # It ended the program, with no error.


@dataclass(frozen=True)
class PlanRun:
    """A plan that was run as a session is: a step that fails does not stop the next."""

    plan: Plan
    outcomes: tuple[StepOutcome, ...]

    @property
    def pairs(self) -> list[tuple[Step, StepOutcome]]:
        return list(zip(self.plan.steps, self.outcomes, strict=True))

    @property
    def touches_files(self) -> bool:
        """A branch that this run did not take may open a file too."""
        return any(outcome.writes or "open" in step.statement.uses for step, outcome in self.pairs)

    def keeping(self, pairs: Iterable[tuple[Step, StepOutcome]]) -> "PlanRun":
        kept = list(pairs)
        return PlanRun(self.plan.with_steps(s for s, _ in kept), tuple(o for _, o in kept))


@dataclass(frozen=True)
class Raises:
    """The last step raises this. Where it has a `compared` value, it should give that instead."""

    kind: str
    text: str = ""
    assumed: bool = False  # The report names no error.


@dataclass(frozen=True)
class Hangs:
    """The last step takes longer than this. The test must then fail by itself."""

    seconds: int


@dataclass(frozen=True)
class Holds:
    """The last step is the reporter's own assertion."""


@dataclass(frozen=True)
class Rejects:
    """The last step should raise an error, of this kind if the report names one."""

    kind: str = ""


@dataclass(frozen=True)
class Equals:
    """The last step should give its `compared` value."""


@dataclass(frozen=True)
class Agrees:
    """The two steps that have a `view` should give the same."""

    reference: str  # The text of the one that is taken to be right.


@dataclass(frozen=True)
class Differs:
    """The bug is there while every step that has a `view` gives its `compared` value.

    A session seldom says which of its outputs is the wrong one, but a fix changes at least one.
    """


Goal = Raises | Hangs | Holds | Rejects | Equals | Agrees | Differs


@dataclass(frozen=True)
class Scenario:
    """The steps that test one claim of the report."""

    run: PlanRun  # It ends with the step that the goal is about. All before it ran well.
    goal: Goal
    shows: bool  # Whether the bug showed in that run.
    near: bool = False  # The input is not the reported one.

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.run.plan.steps

    @property
    def target(self) -> Step:
        return self.blamed[0]

    @property
    def outcome(self) -> StepOutcome:
        return self.blamed[1]

    @property
    def blamed(self) -> tuple[Step, StepOutcome]:
        if not isinstance(self.goal, Agrees):
            return self.run.pairs[-1]
        compared = (pair for pair in self.run.pairs if pair[0].view)
        return next(pair for pair in compared if pair[0].statement.text != self.goal.reference)


def needed(steps: Iterable[Step], names: Iterable[str]) -> list[bool]:
    """For each step, whether `names` depend on it through definitions and assignments."""
    wanted = set(names)
    statements = [step.statement for step in steps]
    marks = [statement.kind == "setting" for statement in statements]
    # A function may use a name that is defined after it, so one pass backwards is not enough.
    for _ in range(3):
        for index, statement in reversed(list(enumerate(statements))):
            if statement.changes & wanted:
                marks[index] = True
                wanted |= statement.uses
    return marks
