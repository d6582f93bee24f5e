"""From an issue to its finished report: classify it, triage it, rate it and relate it."""

import operator
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pydantic import BaseModel, ConfigDict

from bot.config.options import RepositoryConfig
from bot.config.scrub import Scrubber
from bot.config.settings import Settings
from bot.enrich import Background, Classification, classify_issue, enrich
from bot.enrich.label_names import chosen_type
from bot.enrich.type_rules import type_named
from bot.github.write.proposal import Proposal
from bot.investigators.protocol import Investigator
from bot.issue.snapshot import IssueSnapshot
from bot.triage import pipeline
from bot.workspace.origin import Origin
from report_formats.model import Report, Verdict

if TYPE_CHECKING:
    from sqlalchemy import Engine

_SHOWN_BEFORE = "An earlier test showed the reported behaviour."


class Assignment(BaseModel):
    """What is to be assessed. The queue stores it, so a new field needs a default."""

    model_config = ConfigDict(frozen=True)

    issue: IssueSnapshot
    config: RepositoryConfig
    background: Background = Background()
    closed: bool = False
    earlier_verdict: Verdict | None = None  # The one that a new verdict supersedes.
    earlier: Report | None = None  # The issue's last stored report.
    retest: bool = False  # Try that report's test first.
    after_merge: bool = False  # Try it whatever the issue's type has become.
    hint: str = ""
    bisect: bool = False
    fix: bool = False


@dataclass(frozen=True)
class Assessment:
    proposal: Proposal  # The report, and the files of its draft pull request.
    logs: Mapping[str, str]
    captures: Mapping[str, bytes]  # The screenshots and the trace.

    @property
    def files(self) -> dict[str, str | bytes]:
        """All that goes beside the report, by its path."""
        return {**self.logs, **self.captures}


def assess(
    assignment: Assignment,
    origin: Origin,
    settings: Settings,
    engine: "Engine | None" = None,
    *,
    progress: Callable[[str], None],
    stop: threading.Event,
    on_verdict: Callable[[Assessment], None] | None = None,
    remember: Callable[[Investigator], Investigator] = lambda model: model,
    remember_type: Callable[[Callable[[], Classification]], Classification] = operator.call,
    can_wait: bool = True,
) -> Assessment:
    """Blocks while the triage lasts. `on_verdict` gets the result so far before a bisection."""
    kind = remember_type(lambda: _classify(assignment, settings, engine))
    retest = assignment.retest or assignment.after_merge or kind.reason == _SHOWN_BEFORE
    scrubber = Scrubber.for_settings(settings, secrets=filter(None, [origin.token]))

    def finish(outcome: pipeline.TriageOutcome) -> Assessment:
        report = superseding(outcome.report, assignment.earlier_verdict)
        areas = assignment.config.areas
        report = enrich(report, assignment.issue, kind, settings, engine, areas=areas)
        if assignment.closed and report.verdict is Verdict.ALREADY_FIXED:
            report = report.model_copy(update={"next_step": ""})  # It would be to close the issue.
        proposal = Proposal.screened(report, outcome.draft, scrubber)
        return Assessment(proposal, outcome.logs, outcome.captures)

    outcome = pipeline.triage(
        assignment.issue,
        origin,
        settings,
        progress=progress,
        on_verdict=(lambda early: on_verdict(finish(early))) if on_verdict else None,
        stop=stop,
        fix=assignment.fix,
        hint=assignment.hint,
        bisect=assignment.bisect,
        earlier=assignment.earlier if retest else None,
        issue_type=kind.issue_type,
        remember=remember,
        can_wait=can_wait,
    )
    return finish(outcome)


def superseding(report: Report, earlier: Verdict | None) -> Report:
    if earlier in (None, report.verdict):
        return report
    return report.model_copy(update={"supersedes": earlier})


def _classify(
    assignment: Assignment, settings: Settings, engine: "Engine | None"
) -> Classification:
    """Only the author's words count, and no words outweigh a test that has failed."""
    issue, background = assignment.issue, assignment.background
    authors = tuple(comment for comment in issue.comments if comment.role == "author")
    kind = classify_issue(
        issue.model_copy(update={"comments": authors}), settings, background, engine
    )
    verdicts = (assignment.earlier_verdict, assignment.earlier and assignment.earlier.verdict)
    was_shown = any(verdict and verdict.shows_behaviour for verdict in verdicts)
    stands = assignment.after_merge or (was_shown and not _is_typed_by_a_person(issue, background))
    if kind.issue_type == "bug" or not stands:
        return kind
    return kind.model_copy(update={"issue_type": "bug", "reason": _SHOWN_BEFORE})


def _is_typed_by_a_person(issue: IssueSnapshot, background: Background) -> bool:
    issue = background.as_people_left(issue)
    named = type_named([issue.type_name or "", *issue.labels])
    return bool(named or chosen_type(issue.labels, background.names))
