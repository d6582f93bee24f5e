"""The report: everything one triage found. `report.json` is this model, serialised.

Stored reports must open in every later release, so fields are only ever added, with a default.

Prose fields are plain text in which `backticks` mark code and a blank line ends a paragraph.
Any string here may hold words from the issue or from a model: renderers treat all as untrusted.
"""

from datetime import datetime
from enum import StrEnum
from typing import Literal
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict, JsonValue

IssueType = Literal["bug", "feature", "question"]
Confidence = Literal["high", "medium", "low", "undetermined"]
Recommendation = Literal["merge", "merge after changes", "needs a test", "does not fix this issue"]
ClaimStatus = Literal["verified", "refuted", "unverified"]
ChangeResult = Literal["fixes", "still_fails", "fails_differently", "unknown"]


class Verdict(StrEnum):
    REPRODUCED = "reproduced"
    PARTIALLY_REPRODUCED = "partially_reproduced"
    AS_DESCRIBED = "as_described"
    ALREADY_FIXED = "already_fixed"
    NOT_REPRODUCED = "not_reproduced"
    INCONCLUSIVE = "inconclusive"

    @property
    def heading(self) -> str:
        """The verdict as it is printed."""
        return self.value.replace("_", " ").upper()

    @property
    def confirms_bug(self) -> bool:
        return self in (Verdict.REPRODUCED, Verdict.PARTIALLY_REPRODUCED)

    @property
    def shows_behaviour(self) -> bool:
        """Whether a test fails at the base in the reported way, be that a fault or not."""
        return self.confirms_bug or self is Verdict.AS_DESCRIBED


class ReportModel(BaseModel):
    model_config = ConfigDict(frozen=True)


class Subject(ReportModel):
    """The issue. One read from a file has only a title."""

    title: str
    number: int | None = None
    url: str | None = None
    repository: str | None = None  # OWNER/REPO
    repository_url: str | None = None


class Base(ReportModel):
    """The trusted commit that everything was run on."""

    commit: str
    branch: str | None = None


class Rating(ReportModel):
    value: str
    reason: str


class Location(ReportModel):
    path: str
    start_line: int
    end_line: int
    symbol: str | None = None
    reason: str = ""
    excerpt: str = ""  # Taken from the file, beginning at `start_line`.
    commit: str | None = None  # Set when the lines are not the base commit's.
    text_match_only: bool = False  # No run points here, so a comment leaves it out.


class Statement(ReportModel):
    """Something that the project or its maintainers say, and where."""

    text: str
    location: Location | None = None


class Ground(Statement):
    """Why the behaviour is a fault."""

    kind: Literal["documentation", "crash", "regression", "contradiction", "maintainer", "model"]


class Claim(ReportModel):
    text: str
    status: ClaimStatus
    evidence: str
    locations: list[Location] = []  # The code that the evidence speaks of.


class Environment(ReportModel):
    system: str  # "Linux x86_64"
    sandbox: str  # "bubblewrap 0.12.0"
    runtime: str  # "Python 3.11.7"
    test_runner: str  # "pytest 8.3.4"
    dependencies: dict[str, str] = {}  # Name to version, where no lockfile fixes them.
    lockfile: str | None = None
    notes: list[str] = []


class Screenshot(ReportModel):
    """A PNG that the verifier took of the application's page."""

    path: str  # Beside `report.json`.
    caption: str


class Reproduction(ReportModel):
    files: dict[str, str]  # New path to text. Empty when the test is one of the project's own.
    command: list[str]  # Run at the root of an installed checkout.
    setup: list[str] = []  # Shell lines that install a checkout.
    expected: str = ""  # Prose.
    actual: str = ""  # The test runner's output, verbatim.
    inputs_from_issue: bool = False
    warnings: list[str] = []  # Shown above the test, for those about to paste it.
    screenshots: list[Screenshot] = []
    trace: str | None = None  # The path of Playwright's trace of the failure, beside `report.json`.
    recipe: dict[str, JsonValue] = {}  # Not public: what a later run needs to repeat this test.


class RootCause(ReportModel):
    confidence: Confidence
    locations: list[Location]  # Best first.
    explanation: str = ""


class ProposedFix(ReportModel):
    text: str
    patch: str = ""  # A unified diff. Present only if it turned the test from red to green.
    pull_request_url: str | None = None  # The draft pull request that holds it.
    decision: str = ""  # Why none was opened, where one was allowed.


class Change(ReportModel):
    """The commit that introduced or fixed the bug."""

    commit: str
    subject: str = ""
    pull_request: int | None = None
    first_release: str | None = None


class PullRequestReview(ReportModel):
    number: int
    title: str
    url: str
    state: Literal["open", "closed", "merged"]
    findings: list[str] = []
    recommendation: Recommendation | None = None  # Only ever a model's.


class TestedChange(ReportModel):
    """What a pull request or a patch does to the report's test. It has no part in the verdict."""

    result: ChangeResult
    summary: str = ""
    pull_request: int | None = None
    commit: str | None = None  # The pull request's head.
    base: str | None = None  # The trusted commit that the change was applied to.
    ran: bool = False  # Whether it came to running the test with the change.
    notes: list[str] = []  # Such as the files that were left out.
    output: str = ""  # The end of the test runner's output.
    nearby: str = ""  # How the nearest existing tests fared.
    screenshots: list[Screenshot] = []  # Of the test with the change.


class Run(ReportModel):
    """One observed run of the test."""

    name: str  # "First checkout", "Release v1.2.0"
    commit: str
    result: str  # "1 failed, 1 passed"
    failure: str = ""  # "KeyError: 'a'"
    seconds: float = 0
    log: str | None = None  # A path beside `report.json`.


class Verification(ReportModel):
    summary: str
    runs: list[Run] = []


class RelatedIssue(ReportModel):
    number: int
    title: str
    url: str
    state: Literal["open", "closed"]
    reason: str
    kind: Literal["duplicate", "regression", "related"] = "related"


class Cost(ReportModel):
    seconds: float = 0
    stage_seconds: dict[str, float] = {}
    model_requests: int = 0
    input_tokens: int = 0  # Cached tokens included.
    cached_tokens: int = 0
    output_tokens: int = 0
    usd: float | None = None  # None when no model ran, or its price is unknown.
    price_assumed: bool = False  # `usd` rests on a high default, for want of the model's price.


class Appendix(ReportModel):
    investigator: Literal["built-in", "model"] = "built-in"  # Whose findings these are.
    model: str | None = None  # Set whenever a model was asked.
    commands: list[str] = []
    not_seen: list[str] = []  # What could not be read, or was cut.
    cost: Cost = Cost()


class Excerpt(ReportModel):
    """Verbatim output under a caption, such as the end of a failed install's log."""

    caption: str
    text: str


class Ruling(ReportModel):
    """A maintainer's last word: a command, a verdict label, or closing an issue as not planned."""

    kind: Literal["wrong", "intended", "bug", "label", "not_planned"]
    by: str
    at: datetime
    url: str
    reason: str = ""
    label: str = ""  # The label that they set, if that is how they said it.
    label_verdict: Verdict | None = None  # What that label stands for.
    issue: int | None = None  # Set if it was given on an earlier report of the same behaviour.
    found: Verdict | None = None  # What Verdict had concluded by itself.


class Report(ReportModel):
    schema_version: Literal[1] = 1
    issue: Subject
    created_at: datetime
    base: Base
    issue_type: IssueType
    type_reason: str = ""
    priority: Rating | None = None
    effort: Rating | None = None
    areas: list[Rating] = []

    # The first screen.
    verdict: Verdict | None  # None for feature requests and questions, and once it is withdrawn.
    ruling: Ruling | None = (
        None  # `verdict` follows it. The other fields are as the runs left them.
    )
    summary: str
    ground: Ground | None = None  # Set whenever a bug is confirmed.
    project_says: Statement | None = None  # Under AS DESCRIBED, what there is in place of a ground.
    caveats: list[str] = []  # Such as a condition of the reporter's that the test lacks.
    next_step: str = ""
    questions: list[str] = []  # What the reporter can supply. Any at all means `needs-info`.
    supersedes: Verdict | None = None

    claims: list[Claim] = []
    tried: list[str] = []  # What was tried to no end, and what was not tested.
    excerpts: list[Excerpt] = []  # Shown with `tried`.
    environment: Environment | None = None
    reproduction: Reproduction | None = None
    root_cause: RootCause | None = None
    proposed_fix: ProposedFix | None = None
    introduced_by: Change | None = None
    fixed_by: Change | None = None
    history: list[str] = []  # What else earlier and later commits showed.
    pull_requests: list[PullRequestReview] = []
    tested_change: TestedChange | None = None
    verification: Verification | None = None
    related: list[RelatedIssue] = []
    appendix: Appendix = Appendix()
    suspected_vulnerability: bool = False

    @property
    def own_verdict(self) -> Verdict | None:
        """The verdict of the runs, whatever a maintainer has said since."""
        return self.ruling.found if self.ruling else self.verdict

    @property
    def screenshots(self) -> list[Screenshot]:
        return [
            shot for it in (self.reproduction, self.tested_change) if it for shot in it.screenshots
        ]

    @property
    def capture_paths(self) -> list[str]:
        """Those of the screenshots and the trace."""
        trace = self.reproduction.trace if self.reproduction else None
        return [*(shot.path for shot in self.screenshots), *([trace] if trace else [])]

    def is_sensitive(self, *, private: bool) -> bool:
        """Whether strangers could learn of a vulnerability from its test or its cause."""
        return self.suspected_vulnerability and not private

    def permalink(self, location: Location) -> str | None:
        """Link to the lines at the full commit, if the repository has a web address."""
        if not self.issue.repository_url:
            return None
        commit = location.commit or self.base.commit
        lines = f"L{location.start_line}-L{location.end_line}"
        return f"{self.issue.repository_url}/blob/{commit}/{quote(location.path)}#{lines}"
