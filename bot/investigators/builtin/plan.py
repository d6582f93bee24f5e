"""Plans, what running them showed, and what a test of them must check. The same in any language.

`N` is a language's own closed type of statement. Code here never looks inside one.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Generic, Literal, Self, TypeVar

from bot.issue.reading import ReportedError, Role
from bot.workspace.results import Failure

N = TypeVar("N")
STDOUT = "stdout"  # The view of a step that has no value, but prints.
PLAN = "<plan>"  # The `Frame.path` of a plan's own code.
Kind = Literal["import", "definition", "assignment", "expression", "assertion", "other"]


@dataclass(frozen=True)
class Statement(Generic[N]):
    node: N | None  # None if the quoted code falls outside what a plan may hold.
    text: str = ""  # Written from the node. For one that was left out, why: "it calls `eval`".
    kind: Kind = "other"
    defines: frozenset[str] = frozenset()
    uses: frozenset[str] = frozenset()
    calls: tuple[str, ...] = ()  # The functions, methods and properties named, outermost first.
    # It prints by itself, or was quoted inside a call that prints it, which the node leaves off.
    prints: bool = False
    loops: bool = False
    comment: str = ""  # The comments beside and just below it, a line each, without their marks.
    lead: str = ""  # The comment just above it.

    def left_out(self, reason: str) -> Self:
        return replace(self, node=None, text=reason)


@dataclass(frozen=True)
class Step(Generic[N]):
    """A statement, and what the report says about it."""

    statement: Statement[N]
    block: int | None = None  # Which piece of quoted code it is from. None: a repair added it.
    inline: bool = False  # From a code span, which may be a mere mention.
    role: Role = Role.NEUTRAL
    marked: bool = False  # The role was said of this very statement, not of its whole block.
    altered: bool = False  # A repair changed what it does.
    displayed: bool = False  # The reporter looked at its value, so a run renders it.
    actual: str | None = None
    shared: bool = False  # `actual` is the output of all the block's displayed steps together.
    expected: str | None = None
    error: ReportedError | None = None  # Shown as its result.
    # It may be the very API reported. A run stops any other step that goes to evaluate text or
    # start a process.
    reported: bool = False
    view: str | None = None  # Set by a goal: the key of `Outcome.views` that the test looks at.


@dataclass(frozen=True)
class Plan(Generic[N]):
    steps: tuple[Step[N], ...]
    files: Mapping[str, str] = field(default_factory=dict)  # Fixtures, in a temporary folder.
    missing: frozenset[str] = frozenset()  # Names that no repair could supply.

    def with_steps(self, steps: Iterable[Step[N]]) -> Self:
        return replace(self, steps=tuple(steps))


@dataclass(frozen=True)
class Outcome:
    """What one step did."""

    failure: Failure | None = None
    explicit: bool = False  # The failure came from a `raise` or `throw` statement.
    meant: str | None = None  # A sentence, if the callee's own types or documentation foresee it.
    views: Mapping[str, str] = field(default_factory=dict)  # Its value as text, usual form first.
    failed_view: str | None = None  # The failure came from rendering the value in this way.
    plain: bool = False  # The value is built of the language's own literals alone.
    reached: bool = False  # It ran some of the project's code, imports aside.
    entry: str | None = None  # The file in which it entered that code.
    timed_out: bool = False
    writes: bool = False  # It made files in the current folder.
    hazard: str | None = None  # What a `reported` step did: "evaluates text as code".
    refused: str | None = None  # Why it was stopped, or never run: "it uses the network".

    @property
    def ok(self) -> bool:
        return not (self.failure or self.timed_out or self.refused)


@dataclass(frozen=True)
class Trial(Generic[N]):
    """A plan that was run as a session is: a step that fails does not stop the next."""

    plan: Plan[N]
    outcomes: tuple[Outcome, ...]

    @property
    def pairs(self) -> list[tuple[Step[N], Outcome]]:
        return list(zip(self.plan.steps, self.outcomes, strict=True))

    def keeping(self, pairs: Iterable[tuple[Step[N], Outcome]]) -> "Trial[N]":
        kept = list(pairs)
        return Trial(self.plan.with_steps(s for s, _ in kept), tuple(o for _, o in kept))


@dataclass(frozen=True)
class Raises:
    """The last step raises this. The test must let any other deliberate error pass."""

    kind: str
    text: str = ""


@dataclass(frozen=True)
class Hangs:
    """The last step takes longer than this. The test must then fail by itself."""

    seconds: int


@dataclass(frozen=True)
class Holds:
    """The last step is the reporter's own assertion."""


@dataclass(frozen=True)
class Equals:
    """The last step's value should be its `expected`, which `Language.literal` accepts."""


@dataclass(frozen=True)
class Differs:
    """The bug is there while every step that has a `view` renders as its `actual`.

    A session seldom says which of its outputs is the wrong one, but a fix changes at least one.
    """


Goal = Raises | Hangs | Holds | Equals | Differs


@dataclass(frozen=True)
class Finding(Generic[N]):
    trial: Trial[N]  # It ends with the step that the goal is about. All before it ran well.
    goal: Goal
    shows: bool  # Whether the bug showed at the base.
    near: bool = False  # The input is not the reported one.

    @property
    def target(self) -> Step[N]:
        return self.trial.plan.steps[-1]

    @property
    def outcome(self) -> Outcome:
        return self.trial.outcomes[-1]


def needed(steps: Iterable[Step[N]], names: Iterable[str]) -> list[bool]:
    """For each step, whether `names` depend on it through definitions and assignments."""
    wanted = set(names)
    listed = list(steps)
    marks = [False] * len(listed)
    # A function may use a name that is defined after it, so one pass backwards is not enough.
    for _ in range(2):
        for index, step in reversed(list(enumerate(listed))):
            if step.statement.defines & wanted:
                marks[index] = True
                wanted |= step.statement.uses
    return marks
