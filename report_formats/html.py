"""The report as one web page that runs nothing, and loads only the screenshots beside it."""

from collections.abc import Mapping
from pathlib import PurePosixPath

import pygments
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from report_formats import theme
from report_formats.document import Line, Link, Listing, code, link, plain, words
from report_formats.model import Report
from report_formats.outline import outline
from report_formats.screenshots import PictureAddresses

# Some lexers slow down sharply on long, odd input.
_LONGEST_HIGHLIGHTED = 20_000


def render(
    report: Report, *, tests: Mapping[str, str] | None = None, index: str | None = None
) -> str:
    """`tests` maps each of the test's files to its copy beside the page. `index` leads back."""
    issue = report.issue
    reference = plain(words(f"{issue.repository or ''}#{issue.number}"))
    return theme.render(
        "page",
        has_pictures=True,
        document=outline(report, PictureAddresses.beside(report)),
        title=words(issue.title),
        reference=[link(reference, issue.url)] if issue.number else [],
        verdict=report.verdict,
        confidence=report.root_cause and report.root_cause.confidence,
        tests=_beside([link(code(PurePosixPath(k).name), v) for k, v in (tests or {}).items()]),
        logs=_beside(_logs(report)),
        index=index,
        highlight=_highlight,
    )


def policy() -> str:
    """The page's content security policy, for a server to repeat."""
    return theme.policy(has_pictures=True)


def _logs(report: Report) -> Line:
    """Those of the two checkouts, which come first. The table of runs links to the rest."""
    runs = report.verification.runs[:2] if report.verification else []
    return [link(plain(words(run.name)), run.log) for run in runs]


def _beside(links: Line) -> list[Link]:
    return [it for it in links if isinstance(it, Link) and "://" not in it.url]


def _highlight(listing: Listing) -> str:
    language = listing.language if len(listing.text) <= _LONGEST_HIGHLIGHTED else "text"
    formatter = HtmlFormatter(
        linenos=False if listing.first_line is None else "inline",
        linenostart=listing.first_line or 1,
    )
    return pygments.highlight(listing.text, get_lexer_by_name(language, stripnl=False), formatter)
