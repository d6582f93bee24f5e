"""One issue of a sweep: reuse its report or make one, then post it if that was asked for."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace

from sqlalchemy import Engine

from bot.cli.run import assess
from bot.config.options import Mode, RepositoryConfig
from bot.config.settings import Settings
from bot.github.errors import GoneError
from bot.github.oneshot import GitHub, ListedIssue, Reading
from bot.github.references import IssueReference
from bot.service.links import page_url
from bot.store.reports import Reports, StoredRepository
from bot.store.sweeps import Sweeps, Swept
from bot.support.folders import digest
from report_formats.model import Report

# Not labels: posting sets those.
_CONTENT = {"title", "body", "comments", "pull_requests"}


@dataclass(frozen=True)
class Sweeper:
    settings: Settings
    github: GitHub
    engine: Engine
    repository: StoredRepository
    options: RepositoryConfig
    head: str  # The default branch, as the sweep found it.
    progress: Callable[[str], None]
    give_way: Callable[[], None]

    def report_on(self, issue: ListedIssue, earlier: Swept | None) -> tuple[Report, Swept]:
        """Raises `GoneError` for an issue that is no longer open here."""
        listed = digest(repr((issue.title, issue.body, issue.comments, issue.updated_at)))
        report = self._usable(earlier) if earlier else None
        if earlier and report and earlier.listed == listed:
            return report, earlier

        self.give_way()
        self.progress("Reading the issue")
        reading = self.github.read(self._reference(issue.number))
        if not reading.is_open:
            raise GoneError(f"#{issue.number} was closed.")
        content = digest(ascii(reading.issue.model_dump(include=_CONTENT)))
        if earlier and report and earlier.content == content:
            swept = replace(earlier, listed=listed)
        else:
            report, shadow = self._triage(issue.number, reading, earlier)
            swept = Swept(issue.number, listed, content, report.created_at.timestamp(), shadow)
        self._sweeps.record(swept)
        return report, swept

    def post(self, report: Report, swept: Swept) -> bool:
        """Return whether a comment was written. Safe to repeat."""
        self.progress("Posting")
        home, number = self.repository, swept.number
        page = page_url(self.settings, home.repository_id, number, private=home.private)
        url = self.github.post(
            self._reference(number),
            report,
            self.options.labels,
            self.engine,
            asked=False,
            page_url=None if swept.shadow or report.suspected_vulnerability else page,
        )
        self._sweeps.record(replace(swept, posted=True))
        return url is not None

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

    def _triage(self, number: int, reading: Reading, earlier: Swept | None) -> tuple[Report, bool]:
        issue, engine = reading.issue, self.engine
        known = self.github.background(self._reference(number), issue, engine, self.options.labels)
        stop = threading.Event()  # A triage that fails sets it, so no two can share one.
        try:
            outcome = assess(
                issue, reading.origin, self.settings, known, engine, self.progress, stop
            )
        finally:
            stop.set()
        report = outcome.report
        shadow = self.options.mode is Mode.SHADOW or self._has_apps_report(number, earlier)
        self._reports.save(
            replace(self.repository, private=issue.private),
            number,
            report,
            outcome.logs,
            shadow=shadow,
            withheld=report.suspected_vulnerability,
        )
        return report, shadow

    def _has_apps_report(self, number: int, earlier: Swept | None) -> bool:
        """The App's comment links to its page, which must go on saying the same."""
        if self.repository.installation_id is None:
            return False
        stored = self._reports.get(self.repository.repository_id, number)
        if stored is None:
            return False
        made_at = stored.report.created_at.timestamp()
        return not (earlier and not earlier.shadow and earlier.reported_at == made_at)

    def _reference(self, number: int) -> IssueReference:
        return IssueReference(self.repository.full_name, number)

    @property
    def _reports(self) -> Reports:
        return Reports(self.engine)

    @property
    def _sweeps(self) -> Sweeps:
        return Sweeps(self.engine, self.repository.repository_id)
