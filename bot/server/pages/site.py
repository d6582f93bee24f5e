"""Which stored reports may be shown, and the files that show them. Every link is relative."""

import hashlib
import pickle
import re
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from cachetools import LRUCache, cached

from bot.store.reports import ListedReport, Reports, StoredRepository
from report_formats import html, index, json
from report_formats.document import Link
from report_formats.model import Report
from report_formats.scorecard import Score

INDEX = "index.html"

_NUMBER = r"[1-9][0-9]{0,17}"
_PATH = re.compile(rf"(?P<repository>{_NUMBER})/(?:(?P<number>{_NUMBER})/)?(?P<name>.*)")
_LOG = re.compile(r"logs/[a-z0-9][a-z0-9.-]{0,200}\.log")
_CAPTURE = re.compile(r"screenshots/[0-9a-f]+/[a-z0-9-]+\.(?:png|zip)")
_SHADOW = "This is a shadow run. It has no part in what the App shows on the issue."
_CACHED_CHARACTERS = 5_000_000

Files = dict[
    str, Callable[[], str | bytes | None]
]  # A path, to what gives the file if it is there.


@dataclass(frozen=True)
class ReportSite:
    reports: Reports
    private_pages: bool
    only: Collection[int] | None = None  # The repositories that a visitor may see.
    account: Link | None = None  # Where a visitor signs in or out.
    shadow: bool = False  # Show a shadow run too, where it is an issue's latest.

    def file(self, path: str) -> str | bytes | None:
        """The file at `path`, or None: what is hidden can't be told from what isn't there."""
        if path == INDEX:
            return self._front()
        match = _PATH.fullmatch(path)
        repository = self.reports.repository(int(match["repository"])) if match else None
        if not (match and repository and self._may_show(repository)):
            return None
        if match["number"]:
            render = self._report_files(repository, int(match["number"])).get(match["name"])
            return render() if render else None
        return self._index(repository) if match["name"] == INDEX else None

    def contents(self) -> dict[StoredRepository, list[ListedReport]]:
        shown = filter(self._may_show, self.reports.repositories())
        return {each: entries for each in shown if (entries := self._entries(each))}

    def files(self) -> Iterator[tuple[str, str | bytes]]:
        """Every file, as its path and content. The lists come first."""
        yield INDEX, self._front()
        contents = self.contents()
        for repository in contents:
            if page := self._index(repository):
                yield f"{repository.repository_id}/{INDEX}", page
        for repository, entries in contents.items():
            for entry in entries:
                files = self._report_files(repository, entry.number, shadow=entry.shadow)
                for name, render in files.items():
                    if (content := render()) is not None:
                        yield f"{repository.repository_id}/{entry.number}/{name}", content

    def _may_show(self, repository: StoredRepository) -> bool:
        is_allowed = self.only is None or repository.repository_id in self.only
        return is_allowed and (self.private_pages or not repository.private)

    def _entries(self, repository: StoredRepository) -> list[ListedReport]:
        entries = self.reports.entries(repository.repository_id)
        latest: dict[int, ListedReport] = {}
        for entry in entries:
            other = latest.get(entry.number, entry)
            if (self.shadow or not entry.shadow) and entry.updated_at >= other.updated_at:
                latest[entry.number] = entry
        return [entry for entry in latest.values() if not entry.withheld]

    def _front(self) -> str:
        counts = (
            {each.repository_id: len(entries) for each, entries in self.contents().items()}
            if self.shadow
            else self.reports.counts()
        )
        known = self.reports.repositories()
        shown = [each for each in known if each.repository_id in counts and self._may_show(each)]
        if len(shown) == 1:
            return self._listing(
                shown[0], self._entries(shown[0]), f"{shown[0].repository_id}/", None
            )
        return index.repositories(
            [
                index.ListedRepository(
                    f"{it.repository_id}/{INDEX}", it.full_name, counts[it.repository_id]
                )
                for it in shown
            ],
            self.account,
        )

    def _index(self, repository: StoredRepository) -> str | None:
        if not (entries := self._entries(repository)):
            return None
        return self._listing(repository, entries, "", f"../{INDEX}")

    def _listing(
        self, repository: StoredRepository, entries: list[ListedReport], folder: str, up: str | None
    ) -> str:
        scores = self._scores(repository, entries)
        return _list(repository.full_name, entries, scores, folder, up, self.account)

    def _scores(self, repository: StoredRepository, entries: list[ListedReport]) -> list[Score]:
        """An issue that is not listed counts too, as one from a sweep of closed issues does."""
        home, listed = repository.repository_id, {it.number: it.shadow for it in entries}
        withheld = {entry.number for entry in self.reports.entries(home) if entry.withheld}
        return [
            score
            for score in self.reports.scores(home)
            if score.shadow == listed.get(score.number, True)
            and (score.number in listed or score.number not in withheld)
        ]

    def _report_files(
        self, repository: StoredRepository, number: int, *, shadow: bool = False
    ) -> Files:
        stored = self.reports.get(repository.repository_id, number, shadow=shadow)
        if stored is None or stored.withheld:
            return {}
        logs = self.reports.logs(repository.repository_id, number, shadow=shadow)
        report = _linking_only(stored.report, {name for name in logs if _is_log(name, logs[name])})
        kept = self.reports.captures(repository.repository_id, number, shadow=shadow)
        report = _at_addresses(report, kept.addresses() if report.capture_paths else {})
        captures = filter(_CAPTURE.fullmatch, [*report.capture_paths, *kept.addresses_in_answers()])
        if shadow:
            report = report.model_copy(update={"caveats": [*report.caveats, _SHADOW]})
        runs = report.verification.runs if report.verification else []
        texts = {run.log: logs[run.log] for run in runs if run.log}
        # The issue can choose a file's name and text, so no copy keeps a name that a host obeys.
        tests: dict[str, str] = {}
        for path, text in (report.reproduction.files if report.reproduction else {}).items():
            if _is_inert(text):
                tests[path] = f"test/{len(tests) + 1}.txt"
                texts[tests[path]] = text
        return {
            INDEX: partial(html.render, report, tests=tests, index=f"../{INDEX}"),
            "report.json": partial(json.render, report),
            **{name: partial(str, text) for name, text in texts.items()},
            **{address: partial(kept.read, address) for address in captures},
        }


# A long list is slow to render. The key is all that it shows, so no copy is ever out of date.
@cached(
    LRUCache(_CACHED_CHARACTERS, getsizeof=len),
    key=lambda *shown: hashlib.sha256(pickle.dumps(shown)).digest(),
    lock=threading.Lock(),
)
def _list(
    name: str,
    entries: list[ListedReport],
    scores: list[Score],
    folder: str,
    up: str | None,
    account: Link | None,
) -> str:
    rows = [
        index.Entry(
            url=f"{folder}{entry.number}/{INDEX}",
            number=entry.number,
            title=entry.title,
            outcome=index.outcome_of(entry.verdict, entry.issue_type),
            priority=entry.priority,
            areas=entry.areas,
            day=entry.updated_at.date(),
        )
        for entry in entries
    ]
    return index.reports(name, rows, scores=scores, index=up, account=account)


def _is_log(name: str, text: str) -> bool:
    return bool(_LOG.fullmatch(name)) and _is_inert(text)


def _is_inert(text: str) -> bool:
    """GitHub Pages runs any file that starts with front matter through Jekyll, as a template."""
    return not text.removeprefix("\ufeff").startswith("---")


def _at_addresses(report: Report, addresses: Mapping[str, str]) -> Report:
    """The report, naming only the screenshots and the trace that are kept, as they are served."""
    if not (test := report.reproduction):
        return report
    shots = [
        shot.model_copy(update={"path": addresses[shot.path]})
        for shot in test.screenshots
        if shot.path in addresses
    ]
    served = {"screenshots": shots, "trace": addresses.get(test.trace or "")}
    return report.model_copy(update={"reproduction": test.model_copy(update=served)})


def _linking_only(report: Report, logs: Collection[str]) -> Report:
    """Logs expire before their report does."""
    if not report.verification:
        return report
    runs = [
        run if run.log in logs else run.model_copy(update={"log": None})
        for run in report.verification.runs
    ]
    verification = report.verification.model_copy(update={"runs": runs})
    return report.model_copy(update={"verification": verification})
