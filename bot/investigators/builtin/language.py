"""What the built-in investigator needs of a programming language."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from bot.investigators.builtin.commands import Command, CommandFinding, CommandOutcome
from bot.investigators.builtin.plan import Finding, N, Outcome, Plan, Statement, Step, Trial
from bot.issue.reading import Reading
from bot.verify.candidate import Symptom

STEP_SECONDS = 10  # A step that takes longer has timed out.


@dataclass(frozen=True)
class Written:
    """A test file."""

    path: str
    files: Mapping[str, str]
    tests: tuple[tuple[str, Symptom], ...]  # For each finding: its test, and how that fails.
    control: str
    strict_files: Mapping[str, str] | None = None  # As in `Candidate`.


class Language(Protocol[N]):
    """Serves one bench."""

    def read(self, source: str, fence: str) -> list[Statement[N]]:
        """Quoted code as statements. Empty if it is not code in this language."""

    def literal(self, text: str) -> str | None:
        """A quoted value in the usual form of `Outcome.views`. None unless it is a literal."""

    def repair(self, plan: Plan[N]) -> list[Plan[N]]:
        """At least one plan, best first, with free names supplied and all names vetted."""

    def mend(self, trial: Trial[N]) -> Plan[N] | None:
        """A better plan, if the run shows how to make one."""

    def run(self, plans: Sequence[Plan[N]], seconds: float) -> list[tuple[Outcome, ...]]:
        """Run each plan in a new process, in order, and return those that `seconds` allowed.

        Every step has a node, and gets an outcome.
        """

    def simpler(self, statement: Statement[N]) -> Iterable[Statement[N]]:
        """The statement with one part taken away, such as a member of a class."""

    def near(self, statement: Statement[N]) -> Iterable[Statement[N]]:
        """The statement with one input changed a little, closest first."""

    def write(self, findings: Sequence[Finding[N]], control: Trial[N] | None) -> Written:
        """A test for each finding. With no `control`, the control imports the project."""

    def run_commands(self, commands: Sequence[Command], seconds: float) -> list[CommandOutcome]:
        """Run the project's own programs, in order, and return those that `seconds` allowed."""

    def write_command(self, finding: CommandFinding, control: Command | None) -> Written:
        """Like `write`."""


@runtime_checkable
class Implying(Protocol[N]):
    """A language that can also work from a report that quotes no call."""

    def implied(self, reading: Reading) -> list[Step[N]]:
        """Calls that the report describes without quoting them. Each is `altered`."""
