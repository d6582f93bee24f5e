"""What every web page shares: the templates, the style sheet, and a policy that allows no more."""

import base64
import hashlib
from functools import cache
from importlib.resources import files

import jinja2
from pygments.formatters import HtmlFormatter

from report_formats.document import plain

_CODE_STYLES = {"light": "default", "dark": "github-dark"}


def render(template: str, *, script: str = "", has_pictures: bool = False, **values: object) -> str:
    page = _environment().get_template(f"{template}.html.jinja")
    allowed = policy(script, has_pictures=has_pictures)
    return page.render(style=_style(), script=script, policy=allowed, **values)


def policy(script: str = "", *, has_pictures: bool = False) -> str:
    """A content security policy that admits the style sheet and `script`, each by its digest."""
    scripts = f" script-src {_digest(script)};" if script else ""
    pictures = " img-src 'self';" if has_pictures else ""
    return (
        f"default-src 'none'; style-src {_digest(_style())};{scripts}{pictures} "
        "base-uri 'none'; form-action 'none'"
    )


@cache
def asset(name: str) -> str:
    return files("report_formats").joinpath(f"page/{name}").read_text(encoding="utf-8")


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("report_formats", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters.update(plain=plain, kind=lambda piece: type(piece).__name__)
    return environment


@cache
def _style() -> str:
    sheets = [asset("page.css")]
    for scheme, name in _CODE_STYLES.items():
        formatter = HtmlFormatter(style=name)
        rules = formatter.get_token_style_defs(".highlight")  # type: ignore[no-untyped-call]
        sheets += [f"@media (prefers-color-scheme: {scheme}) {{", *rules, "}"]
    return "\n".join(sheets)


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
