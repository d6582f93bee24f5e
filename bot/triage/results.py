"""What each stage of a triage returns, and the three ways in which a triage can end."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from bot.investigators.protocol import Explanation, Investigation
from bot.verify.evidence import Evidence
from bot.verify.observation import passes
from bot.verify.verdict import Decision, decide
from bot.workspace.application.programs import StartError
from bot.workspace.bench import Installation
from bot.workspace.results import TestRun
from report_formats.model import Change, Claim, RootCause, Statement, Verdict


@dataclass(frozen=True)
class Conclusion:
    """What the investigators proposed, and the evidence on the best of their tests."""

    investigation: Investigation = field(default_factory=Investigation)
    evidence: Evidence | None = None
    by_model: bool = False  # The model wrote the test.
    model: str | None = None  # Set whenever a model was asked.

    @cached_property
    def decision(self) -> Decision:
        return decide(self.evidence) if self.evidence else Decision(Verdict.INCONCLUSIVE, ())

    @property
    def verdict(self) -> Verdict:
        return self.decision.verdict

    @property
    def explanation(self) -> Explanation:
        """The investigator's account. It is empty if the runs contradicted it."""
        account = self.investigation.explanation
        return account if account and self.verdict in account.verdicts else Explanation()

    @property
    def objection(self) -> Statement | None:
        """What shows that the behaviour is deliberate, or that the call is a misuse."""
        if self.verdict is Verdict.AS_DESCRIBED:
            return self.decision.findings[0].standing.objection
        return self.explanation.objection

    @property
    def fix_works(self) -> bool:
        """Whether the test was red at the base and green with the throwaway fix."""
        evidence = self.evidence if self.verdict.shows_behaviour else None
        return bool(evidence and passes(evidence.candidate, evidence.with_fix))


@dataclass(frozen=True)
class History:
    introduced_by: Change | None = None
    fixed_by: Change | None = None
    notes: tuple[str, ...] = ()
    log: str = ""  # What bisection saw at each commit.


@dataclass(frozen=True)
class NearbyTests:
    """The existing test file that is nearest to the cause, and its run at the base."""

    path: str
    run: TestRun


@dataclass(frozen=True)
class FixOffer:
    patch: str = ""  # A throwaway fix that turned the test green.
    # The test and the fix, path to whole text, if they meet every condition for a pull request.
    draft: Mapping[str, str] = field(default_factory=dict)
    why_not: str = ""  # Why there is no draft, where one was wanted.


@dataclass(frozen=True)
class NotABug:
    issue_type: Literal["feature", "question"]


@dataclass(frozen=True)
class Blocked:
    """Nothing could be run. That is the maintainers' or the operator's to mend."""

    problem: str
    remedy: str
    output: str
    citations: list[Claim]
    root_cause: RootCause | None
    spent: Conclusion = field(default_factory=Conclusion)  # What a model did during the install.
    is_cut_short: bool = False  # Something did run, before the machine failed.


@dataclass(frozen=True)
class Examined:
    installation: Installation | None  # None if there was nothing to run.
    sandbox: str
    citations: list[Claim]
    conclusion: Conclusion
    root_cause: RootCause | None
    nearby: NearbyTests | None
    history: History
    fix: FixOffer
    start_failure: StartError | None = None  # If the application was tried, and did not start.

    @property
    def first_run(self) -> TestRun | None:
        evidence = self.conclusion.evidence
        return next(iter(evidence.base[0].runs), None) if evidence else None

    @property
    def setup(self) -> list[str]:
        own = self.installation.project.setup if self.installation else ()
        return list((self.first_run and self.first_run.setup) or own)


Ending = NotABug | Blocked | Examined
