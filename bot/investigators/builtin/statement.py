"""One statement of a plan, as code that knows no language sees it."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

# A "setting" is a line such as `from __future__ import annotations`, which every test keeps.
StatementKind = Literal[
    "setting", "import", "definition", "assignment", "expression", "assertion", "other"
]
PartKind = Literal[
    "name",
    "text",
    "template",
    "number",
    "truth",
    "nothing",
    "list",
    "mapping",
    "call",
    "class",
    "operation",
]
Span = tuple[int, int]
UNSUPPORTED = "it uses a part of the language that Verdict does not put into tests"


class OutsidePlanError(Exception):
    """Its message is a clause that says why a statement is left out: "it uses `eval`"."""


@dataclass(frozen=True)
class Import:
    binds: str
    module: str
    path: tuple[str, ...] = ()  # What is taken from the module. Empty: the module itself.


@dataclass(frozen=True)
class CodePart:
    """A stretch of code that may be changed by itself."""

    kind: PartKind
    start: int
    end: int
    value: str | int | None = None  # Of a text, a whole number or a truth value.
    items: tuple[Span, ...] = ()  # Its elements, arguments, members or operands.


@dataclass(frozen=True)
class PlanStatement:
    text: str = ""  # Written anew from a checked syntax tree. It is never the quoted text.
    kind: StatementKind = "other"
    omission: str | None = None  # Why it is left out, if it falls outside what a plan may hold.
    binds: frozenset[str] = frozenset()  # The names that it creates.
    changes: frozenset[str] = frozenset()  # Those, and the names whose values it assigns into.
    uses: frozenset[str] = frozenset()
    calls: tuple[str, ...] = ()  # The functions, methods and properties named, outermost first.
    imported: Import | None = None
    target: str | None = None  # The left side of an assignment, if it can be read back.
    value: str | None = None  # An expression itself, or the right side of a plain assignment.
    sides: tuple[str, str] | None = None  # What an assertion of equality compares.
    parts: tuple[CodePart, ...] = field(default=(), compare=False)  # Outermost first.
    # It prints by itself, or was quoted inside a call that prints it, which `text` leaves off.
    prints: bool = False
    loops: bool = False
    comment: str = ""  # The comments beside and just below it, a line each, without their marks.
    lead: str = ""  # The comments just above it.

    @property
    def has_value(self) -> bool:
        return self.prints or self.kind == "expression" or self.target is not None

    @property
    def texts(self) -> list[str]:
        return [str(part.value) for part in self.parts if part.kind == "text"]

    def left_out(self, reason: str) -> Self:
        return replace(self, omission=reason)

    def in_place_of(self, other: "PlanStatement") -> Self:
        """With what the report says of the statement that it replaces."""
        return replace(self, prints=other.prints, comment=other.comment, lead=other.lead)
