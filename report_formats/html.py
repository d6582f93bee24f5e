"""The report as one web page that loads nothing and runs nothing."""

import base64
import hashlib
from importlib.resources import files

import jinja2
import pygments
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from report_formats.document import Listing, link, plain, words
from report_formats.model import Report
from report_formats.outline import outline

_CODE_STYLES = {"light": "default", "dark": "github-dark"}
# Some lexers slow down sharply on long, odd input.
_LONGEST_HIGHLIGHTED = 20_000


def render(report: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("report_formats", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(highlight=_highlight, plain=plain, kind=_kind)
    issue, style = report.issue, _style()
    reference = plain(words(f"{issue.repository or ''}#{issue.number}"))
    return environment.get_template("page.html.jinja").render(
        document=outline(report),
        title=words(issue.title),
        reference=[link(reference, issue.url)] if issue.number else [],
        verdict=report.verdict,
        confidence=report.root_cause and report.root_cause.confidence,
        style=style,
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
    )


def _kind(piece: object) -> str:
    return type(piece).__name__


def _highlight(listing: Listing) -> str:
    language = listing.language if len(listing.text) <= _LONGEST_HIGHLIGHTED else "text"
    formatter = HtmlFormatter(
        linenos=False if listing.first_line is None else "inline",
        linenostart=listing.first_line or 1,
    )
    return pygments.highlight(listing.text, get_lexer_by_name(language, stripnl=False), formatter)


def _style() -> str:
    sheets = [files("report_formats").joinpath("page/page.css").read_text(encoding="utf-8")]
    for scheme, name in _CODE_STYLES.items():
        formatter = HtmlFormatter(style=name)
        rules = formatter.get_token_style_defs(".highlight")  # type: ignore[no-untyped-call]
        sheets += [f"@media (prefers-color-scheme: {scheme}) {{", *rules, "}"]
    return "\n".join(sheets)
