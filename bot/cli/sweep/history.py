"""One closed issue of a sweep: tried as on the day it was opened, and then held against its fate.

Its report is kept as a shadow run's, so it is never posted and has no public page.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from bot.cli.sweep.allowance import CountedRun
from bot.cli.sweep.issues import Sweeper, has_no_page
from bot.cli.sweep.summary import outcome_of
from bot.config.settings import Settings
from bot.github.api.models import Issue
from bot.github.read.snapshot import read_snapshot
from bot.service.access import read_assignment, read_situation
from bot.service.assessment import Assessment, Assignment, assess
from bot.service.withholding import guarded
from bot.store.reports import Reports
from bot.store.scores import Scores
from bot.support.errors import CancelledError
from bot.workspace.mirror import Commit
from report_formats.model import Report, Verdict

_MERGE_LAG = timedelta(minutes=10)  # A merge's commit can be dated just after the issue's closing.
# What came later than the opening, and could give the answer away.
_HINDSIGHT = {
    "comments": (),
    "labels": (),
    "type_name": None,
    "pull_requests": (),
    "reopened": False,
}


@dataclass(frozen=True)
class HistorySweeper:
    sweeper: Sweeper
    mainline: Sequence[Commit]  # Of the default branch, newest first.
    again: bool

    def deal_with(self, listed: Issue) -> str:
        """Return a few words on the result. An issue that has a report keeps it."""
        sweeper, number = self.sweeper, listed.number
        posted, kept = (self._reports.get(self._home, number, shadow=it) for it in (False, True))
        stored = posted or (None if self.again else kept)
        if stored:
            report = stored.report
        elif commit := self._commit_at(listed.created_at):
            report = self._triage(listed, commit)
        else:
            return "older than the first commit"
        verdict, shadow = report.own_verdict, posted is None
        if (
            verdict
            and verdict.shows_behaviour
            and self._scores.awaits_retest(number, shadow=shadow)
        ):
            self._scores.note_retest(number, shadow=shadow, fixed=self._is_fixed(listed, report))
        sweeper.github.wait_for(sweeper.score(number))
        return outcome_of(report) + (", as before" if stored else "")

    def _triage(self, listed: Issue, commit: str) -> Report:
        sweeper, number = self.sweeper, listed.number
        sweeper.give_way()
        assignment = sweeper.github.wait_for(self._as_opened(number))
        found = self._assess(assignment, commit, sweeper.github.settings)
        report = guarded(found.proposal.report, listed)
        self._scores.forget_shadow(number)
        self._reports.save(
            sweeper.repository,
            number,
            report,
            found.logs,
            found.captures,
            shadow=True,
            withheld=has_no_page(report),
        )
        return report

    def _is_fixed(self, listed: Issue, report: Report) -> bool:
        """Run its test on the code at its closing. A fix may also have come later than that."""
        sweeper = self.sweeper
        sweeper.give_way()
        own = report.model_copy(update={"verdict": report.own_verdict, "ruling": None})
        opened = sweeper.github.wait_for(self._as_opened(listed.number))
        assignment = opened.model_copy(update={"earlier": own, "after_merge": True})
        no_model = sweeper.github.settings.model_copy(update={"model": None})
        at_closing = self._commit_at(listed.closed_at + _MERGE_LAG) if listed.closed_at else None
        return any(
            self._assess(assignment, commit, no_model).proposal.report.verdict
            is Verdict.ALREADY_FIXED
            for commit in dict.fromkeys([at_closing, sweeper.head])
            if commit and commit != report.base.commit
        )

    async def _as_opened(self, number: int) -> Assignment:
        access = self.sweeper.access(number)
        async with access.thread() as thread:
            issue = (await read_snapshot(thread)).model_copy(update=_HINDSIGHT)
            found = await read_assignment(
                access, thread, issue, await read_situation(access, thread)
            )
        return found.model_copy(update={"closed": False, "earlier_verdict": None})

    def _assess(self, assignment: Assignment, commit: str, settings: Settings) -> Assessment:
        """Only as far as the verdict, since no bisection changes a score."""
        sweeper, stop, found = self.sweeper, threading.Event(), []
        run = CountedRun.start(sweeper.engine, settings, sweeper.options, self._home)

        def stop_there(early: Assessment) -> None:
            found.append(early)
            raise CancelledError

        origin = replace(sweeper.origin, pinned=commit)
        try:
            found.append(
                assess(
                    assignment,
                    origin,
                    run.settings,
                    sweeper.engine,
                    progress=sweeper.progress,
                    stop=stop,
                    on_verdict=stop_there,
                )
            )
        except CancelledError:
            if not found:
                raise
        finally:
            stop.set()
        run.settle(found[0].proposal.report)
        return found[0]

    def _commit_at(self, moment: datetime) -> str | None:
        return next((it.sha for it in self.mainline if it.time <= moment.timestamp()), None)

    @property
    def _home(self) -> int:
        return self.sweeper.repository.repository_id

    @property
    def _reports(self) -> Reports:
        return Reports(self.sweeper.engine)

    @property
    def _scores(self) -> Scores:
        return Scores(self.sweeper.engine, self._home)
