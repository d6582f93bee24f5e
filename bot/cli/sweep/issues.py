"""One issue of a sweep: reuse its report or make one, then post it if that was asked for."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace

from sqlalchemy import Engine

from bot.cli.sweep.allowance import CountedRun
from bot.config.options import Mode, RepositoryConfig
from bot.github.api.errors import GoneError
from bot.github.api.models import Issue
from bot.github.api.token import TokenSession
from bot.github.read.snapshot import read_snapshot
from bot.github.write.proposal import Proposal
from bot.issue.snapshot import IssueSnapshot
from bot.service import policy
from bot.service.access import TokenAccess, read_assignment, read_situation
from bot.service.assessment import Assessment, Assignment, assess
from bot.service.policy import Silence
from bot.service.publishing import Keeping, Published, publish
from bot.service.rulings import with_ruling
from bot.service.scoring import note_stance
from bot.service.withholding import guarded
from bot.store.reports import Reports, StoredRepository
from bot.store.sweeps import Sweeps, Swept
from bot.support.folders import digest
from bot.workspace.origin import Origin
from report_formats.model import Report

# Not labels: posting sets those.
_CONTENT = {"title", "body", "comments", "pull_requests"}


def has_no_page(report: Report) -> bool:
    """Even in a private repository, which may be made public before anyone has read the report."""
    return policy.withholds(policy.UNASKED, report, private=False)


@dataclass(frozen=True)
class Sweeper:
    github: TokenSession
    engine: Engine
    repository: StoredRepository
    options: RepositoryConfig
    origin: Origin
    head: str  # The default branch, as the sweep found it.
    progress: Callable[[str], None]
    give_way: Callable[[], None]

    def report_on(self, listed: Issue, earlier: Swept | None) -> tuple[Report, Swept]:
        """Raises `GoneError` for an issue that is no longer open here."""
        number = listed.number
        stamp = digest(repr((listed.title, listed.body, listed.comments, listed.updated_at)))
        report = self._usable(earlier) if earlier else None
        if earlier and report and earlier.listed == stamp:
            return report, earlier

        self.give_way()
        self.progress("Reading the issue")
        issue = self.github.wait_for(self._read(number))
        content = digest(ascii(issue.model_dump(include=_CONTENT)))
        if earlier and report and earlier.content == content:
            swept = replace(earlier, listed=stamp)
        else:
            report, shadow = self._triage(number, issue, earlier)
            swept = Swept(number, stamp, content, report.created_at.timestamp(), shadow)
        self._sweeps.record(swept)
        self.github.wait_for(self.score(number))
        return report, swept

    async def post(self, report: Report, swept: Swept) -> Silence | Published:
        """Safe to repeat. What the policy refuses is offered again by the next sweep."""
        self.progress("Posting")

        async def keep(final: Report, _keeping: Keeping) -> bool:
            if final != report:
                self._store(swept.number, final, shadow=swept.shadow)
            return not (swept.shadow or has_no_page(final))

        access, proposal = self.access(swept.number), Proposal(report=report)
        result = await publish(access, proposal, None, self.options.labels, keep=keep)
        if isinstance(result, Published):
            self._sweeps.record(replace(swept, posted=True))
        return result

    def _usable(self, swept: Swept) -> Report | None:
        """An interrupted sweep goes on where it was. A new one starts from today's code."""
        home = self.repository.repository_id
        may_show = self.options.mode is not Mode.SHADOW
        if swept.shadow and may_show and not self._has_apps_report(swept.number, None):
            return None  # It was made in shadow mode, and so has no page.
        stored = self._reports.get(home, swept.number, shadow=swept.shadow)
        if stored is None or (swept.finished and stored.report.base.commit != self.head):
            return None
        return stored.report

    async def _read(self, number: int) -> IssueSnapshot:
        async with self.access(number).thread() as thread:
            if thread.issue.state != "open":
                raise GoneError(f"#{number} was closed.")
            return await read_snapshot(thread)

    async def _assign(self, number: int, issue: IssueSnapshot, earlier: Swept | None) -> Assignment:
        access, home = self.access(number), self.repository.repository_id
        async with access.thread() as thread:
            now = await read_situation(access, thread)
            assignment = await read_assignment(access, thread, issue, now)
        stored = self._reports.get(home, number, shadow=bool(earlier and earlier.shadow))
        return assignment.model_copy(update={"earlier": stored and stored.report})

    def _triage(
        self, number: int, issue: IssueSnapshot, earlier: Swept | None
    ) -> tuple[Report, bool]:
        assignment = self.github.wait_for(self._assign(number, issue, earlier))
        engine, home = self.engine, self.repository.repository_id
        run = CountedRun.start(engine, self.github.settings, self.options, home)
        stop = threading.Event()  # A triage that fails sets it, so no two can share one.
        try:
            found = assess(
                assignment, self.origin, run.settings, engine, progress=self.progress, stop=stop
            )
        finally:
            stop.set()
        run.settle(found.proposal.report)
        report, private, mode = self.github.wait_for(
            self._look_again(number, found.proposal.report)
        )
        shadow = Mode.SHADOW in (self.options.mode, mode) or self._has_apps_report(number, earlier)
        self._reports.remember(replace(self.repository, private=private))
        self._store(number, report, found, shadow=shadow)
        return report, shadow

    async def score(self, number: int) -> None:
        access = self.access(number)
        async with access.thread() as thread:
            await note_stance(access, thread, await read_situation(access, thread))

    async def _look_again(self, number: int, report: Report) -> tuple[Report, bool, Mode]:
        """A triage takes minutes, and storing its report gives it a page."""
        access = self.access(number)
        async with access.thread() as thread:
            now = await read_situation(access, thread)
            report = await with_ruling(report, thread, now, access.settings)
            return guarded(report, thread.issue), now.private, now.config.mode

    def _store(
        self, number: int, report: Report, found: Assessment | None = None, *, shadow: bool
    ) -> None:
        logs, taken = (found.logs, found.captures) if found else (None, None)
        withheld = has_no_page(report)
        self._reports.save(
            self.repository, number, report, logs, taken, shadow=shadow, withheld=withheld
        )

    def _has_apps_report(self, number: int, earlier: Swept | None) -> bool:
        """The App's comment links to its page, which must go on saying the same."""
        if self.repository.installation_id is None:
            return False
        stored = self._reports.get(self.repository.repository_id, number)
        if stored is None:
            return False
        made_at = stored.report.created_at.timestamp()
        return not (earlier and not earlier.shadow and earlier.reported_at == made_at)

    def access(self, number: int) -> TokenAccess:
        return TokenAccess(self.github, self.engine, self.repository.full_name, number)

    @property
    def _reports(self) -> Reports:
        return Reports(self.engine)

    @property
    def _sweeps(self) -> Sweeps:
        return Sweeps(self.engine, self.repository.repository_id)
