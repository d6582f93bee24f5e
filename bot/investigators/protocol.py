"""What an investigator is given, and what it may propose."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from bot.config.options import RepositoryConfig
from bot.issue.conditions import Conditions
from bot.issue.reading import Reading
from bot.issue.snapshot import IssueSnapshot
from bot.verify.candidate import Candidate
from bot.workspace.bench import Bench
from report_formats.model import Claim, Cost, Location, Recommendation, Statement, Verdict


@dataclass(frozen=True)
class Opinion:
    """Of a pull request, from reading its diff."""

    recommendation: Recommendation
    findings: tuple[str, ...]


@dataclass(frozen=True)
class Explanation:
    """An investigator's account of its first candidate, or of why it has none."""

    summary: str = ""
    # The verdicts that the summary was written for. Under any other it is left out.
    verdicts: tuple[Verdict, ...] = ()
    objection: Statement | None = None  # Shows that the project means to behave as reported.
    claims: tuple[Claim, ...] = ()  # Beyond the checks. Each is tied to recorded evidence.
    cause: str = ""
    locations: tuple[Location, ...] = ()
    fix: str = ""  # A proposed fix, or the next experiment.
    fixed_files: Mapping[str, str] = field(default_factory=dict)  # A throwaway fix: path to text.
    needs_decision: bool = False  # The fix picks among behaviours that a maintainer should choose.
    pull_requests: Mapping[int, Opinion] = field(default_factory=dict)


@dataclass(frozen=True)
class Investigation:
    candidates: tuple[Candidate, ...] = ()  # Best first. Those that pass at the base belong too.
    tried: tuple[str, ...] = ()  # A sentence for each thing that led nowhere or was left out.
    questions: tuple[str, ...] = ()  # At most two, and only what the reporter can supply.
    ran_quoted_code: bool = False  # So it might get further on the code that the reporter had.
    explanation: Explanation | None = None
    cost: Cost = field(default_factory=Cost)
    logs: Mapping[str, str] = field(default_factory=dict)  # File name to text, kept with the run.


@dataclass(frozen=True)
class Checkpoint:
    """How far an investigator has got, so that it can go on from there after a restart."""

    state: str  # In the investigator's own form.
    cost: Cost  # All that it has spent so far.


@dataclass(frozen=True)
class Brief:
    issue: IssueSnapshot
    reading: Reading
    bench: Bench  # The base commit, and the project that the report seems to be about.
    config: RepositoryConfig
    conditions: Conditions = field(default_factory=Conditions)
    hint: str = ""  # What followed `/triage`. As untrusted as the issue.
    earlier: Investigation | None = None  # What the investigator before this one found.
    # By tag, newest first. A bench that is used may raise `InstallError`.
    releases: Mapping[str, Callable[[], Bench]] = field(default_factory=dict)
    resume_from: Checkpoint | None = None
    save: Callable[[Checkpoint], None] | None = None  # Each replaces the one before.


class Investigator(Protocol):
    def investigate(self, brief: Brief) -> Investigation: ...
