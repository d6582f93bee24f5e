"""The table that a sweep ends with: what a maintainer can act on, and counts of the rest."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from rich.console import Console
from rich.table import Table
from rich.text import Text

from report_formats import rulings
from report_formats.document import printable
from report_formats.model import Report, Verdict
from report_formats.placing import TYPE_NAMES

_FIXED, _REPRODUCED, _UNDECIDED = "Already fixed", "Reproduced", "Needing a decision"
_DUPLICATES, _UNCLEAR = "Likely duplicates", "Needing information"
_PRIORITIES = {name: rank for rank, name in enumerate(["urgent", "high", "medium", "low"])}
_PIPED_WIDTH = 120


class _SummaryRow(NamedTuple):
    rank: int
    number: int
    title: str
    finding: str


@dataclass
class SweepSummary:
    repository: str
    total: int
    post: bool
    shadow: bool
    gone: int = 0
    comments: int = 0
    unposted: Counter[str] = field(default_factory=Counter)  # By the policy's reason.
    failures: dict[int, str] = field(default_factory=dict)
    _groups: dict[str, list[_SummaryRow]] = field(default_factory=lambda: defaultdict(list))
    _rest: Counter[str] = field(default_factory=Counter)
    _reports: int = 0
    _usd: float = 0

    def add(self, number: int, report: Report, *, is_new: bool) -> None:
        self._reports += 1
        self._usd += (report.appendix.cost.usd or 0) if is_new else 0
        findings = dict(_findings(number, report))
        for group, finding in findings.items():
            priority = report.priority.value.lower() if report.priority else ""
            rank = _PRIORITIES.get(priority, len(_PRIORITIES)) if group == _REPRODUCED else 0
            self._groups[group].append(_SummaryRow(rank, number, report.issue.title, finding))
        if not findings:
            self._rest[outcome_of(report)] += 1

    def show(self) -> None:
        if not (self._reports or self.failures or self.gone):
            return
        console = plain_console()
        heading = f"\n{self.repository}: {self._reports} of {self.total} open issues triaged"
        console.print(heading, style="bold")
        for group in (_FIXED, _REPRODUCED, _UNDECIDED, _DUPLICATES, _UNCLEAR):
            console.print(f"\n{group} ({len(self._groups[group])})", style="bold")
            if rows := sorted(self._groups[group]):
                console.print(_table(rows, console.width))
        self.show_failures()
        console.print("\n" + "\n".join(self._closing()), soft_wrap=True)

    def show_failures(self) -> None:
        if self.failures:
            console = plain_console()
            console.print(f"\nFailed ({len(self.failures)})", style="bold")
            for number, reason in self.failures.items():
                console.print(f"  #{number}  {one_line(reason)}", soft_wrap=True)

    def _closing(self) -> Iterator[str]:
        if rest := self._rest + Counter({"no longer open": self.gone}):
            counts = ", ".join(_counted(*it) for it in rest.most_common())
            yield f"The rest: {counts}."
        if self._usd:
            yield f"The model cost {self._usd:.2f} USD."
        if self.failures:
            yield "Run the same command, without --again, to retry those that failed."
        if self.shadow:
            yield "Nothing is posted, because .github/verdict.yml says `mode: shadow`."
            yield "`verdict site DIR --shadow` writes the reports as web pages."
            return
        if self.post:
            yield f"Comments written: {self.comments}."
            yield from (f"Not posted, because {why}: {n}." for why, n in self.unposted.items())
        else:
            yield "Nothing was posted. Add --post to post these reports."
        yield "`verdict site DIR` writes them as web pages."


def plain_console() -> Console:
    """One that takes nothing in an issue's title for markup."""
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = _PIPED_WIDTH
    return console


def outcome_of(report: Report) -> str:
    if report.ruling and not report.verdict:
        return rulings.heading(report.ruling)
    return report.verdict.heading if report.verdict else TYPE_NAMES[report.issue_type].lower()


def _counted(outcome: str, count: int) -> str:
    is_noun = outcome.capitalize() in TYPE_NAMES.values()
    return f"{count} {outcome}{'s' if is_noun and count > 1 else ''}"


def _findings(number: int, report: Report) -> Iterator[tuple[str, str]]:
    if report.verdict is Verdict.ALREADY_FIXED:
        yield _FIXED, _fix(report)
    if report.verdict and report.verdict.confirms_bug:
        yield _REPRODUCED, _bug(report)
    if report.verdict is Verdict.AS_DESCRIBED and not report.ruling:
        yield _UNDECIDED, _bug(report) or "does what the report says"
    # Only the later of two is listed, or a maintainer who follows the table closes both.
    if twins := [it for it in report.related if it.kind == "duplicate" and it.number < number]:
        yield _DUPLICATES, "of " + ", ".join(f"#{it.number} ({it.state})" for it in twins)
    if report.questions and not report.ruling:
        yield _UNCLEAR, report.questions[0]


def _fix(report: Report) -> str:
    if not (fix := report.fixed_by):
        return f"passes at {report.base.commit[:7]}"
    pull = f" in #{fix.pull_request}" if fix.pull_request else ""
    release = f", released in {fix.first_release}" if fix.first_release else ""
    return f"by {fix.commit[:7]}{pull}{release}"


def _bug(report: Report) -> str:
    facts = ["in part"] if report.verdict is Verdict.PARTIALLY_REPRODUCED else []
    if report.priority:
        facts.append(f"{report.priority.value.lower()} priority")
    if report.suspected_vulnerability:  # This table ends up in the public logs of CI runs.
        facts.append("may concern security")
    elif (cause := report.root_cause) and cause.confidence in ("high", "medium"):
        facts += [f"{it.path}:{it.start_line}" for it in cause.locations[:1]]
    return ", ".join(facts)


def _table(rows: list[_SummaryRow], width: int) -> Table:
    table = Table(box=None, show_header=False, padding=(0, 0, 0, 2))
    table.add_column(no_wrap=True, min_width=6)
    table.add_column(no_wrap=True, width=width * 2 // 5)
    table.add_column(overflow="fold")
    for row in rows:
        table.add_row(f"#{row.number}", Text(one_line(row.title)), Text(one_line(row.finding)))
    return table


def one_line(text: str) -> str:
    return " ".join(printable(text).split())
