"""All that one triage has found, filled in stage by stage and then written up as the report."""

from dataclasses import dataclass, field

from bot.config.options import RepositoryConfig
from bot.investigators.protocol import Explanation, Investigation
from bot.issue.reading import Reading
from bot.issue.snapshot import IssueSnapshot
from bot.verify.evidence import Evidence
from bot.verify.verdict import Decision
from bot.workspace.languages.protocol import Project
from bot.workspace.results import TestRun
from report_formats.model import Base, Change, Claim, IssueType, RootCause, Verdict


@dataclass(frozen=True)
class Blocker:
    """Why nothing could be run. It is the maintainers' or the operator's to mend."""

    problem: str
    remedy: str
    output: str = ""


@dataclass(frozen=True)
class Judgement:
    evidence: Evidence
    decision: Decision
    by_model: bool = False  # The model wrote the test.


@dataclass
class Dossier:
    issue: IssueSnapshot
    reading: Reading
    issue_type: IssueType
    base: Base
    options: RepositoryConfig = field(default_factory=RepositoryConfig)
    model: str | None = None
    blocker: Blocker | None = None
    sandbox: str = ""
    project: Project | None = None
    investigation: Investigation = field(default_factory=Investigation)
    judgement: Judgement | None = None
    root_cause: RootCause | None = None
    introduced_by: Change | None = None
    fixed_by: Change | None = None
    history: list[str] = field(default_factory=list)
    citations: list[Claim] = field(default_factory=list)
    nearby: TestRun | None = None  # The existing test file nearest to the cause, at the base.
    fix_decision: str = ""
    patch: str = ""  # A throwaway fix that turned the test green.
    logs: dict[str, str] = field(default_factory=dict)

    @property
    def verdict(self) -> Verdict | None:
        if self.issue_type != "bug":
            return None
        return self.judgement.decision.verdict if self.judgement else Verdict.INCONCLUSIVE

    @property
    def confirms_bug(self) -> bool:
        return self.verdict is not None and self.verdict.confirms_bug

    @property
    def explanation(self) -> Explanation | None:
        """The investigator's account, unless the runs contradicted it."""
        account = self.investigation.explanation
        return account if account and self.verdict in account.verdicts else None
