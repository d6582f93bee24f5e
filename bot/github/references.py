"""An issue or a repository, as someone names it on the command line."""

import re
from dataclasses import dataclass

from bot.support.errors import VerdictError

_SITE = r"https?://(www\.)?(?P<host>[\w.-]+)(:\d+)?/"
_REPOSITORY = r"(?P<repository>\w[\w-]*/(?!\.\.?([/#?]|$))[\w.-]+?)"
_NUMBER = r"(?P<number>[1-9]\d{0,9})"
_ISSUE_FORMS = (
    f"{_REPOSITORY}#{_NUMBER}",
    rf"{_SITE}{_REPOSITORY}/(issues|pull)/{_NUMBER}/?([?#].*)?",
)
_REPOSITORY_FORMS = (_REPOSITORY, rf"{_SITE}{_REPOSITORY}(\.git|/issues)?/?")


@dataclass(frozen=True)
class IssueReference:
    repository: str  # OWNER/REPO
    number: int
    host: str | None = None  # Set when it was given as a URL.

    def __str__(self) -> str:
        return f"{self.repository}#{self.number}"


def parse_reference(text: str) -> IssueReference:
    if not (parts := _parts(text, _ISSUE_FORMS)):
        raise VerdictError(
            f"{text!r} does not name an issue. Give OWNER/REPO#N or the issue's URL."
        )
    return IssueReference(parts["repository"], int(parts["number"]), parts.get("host"))


def parse_repository(text: str) -> tuple[str, str | None]:
    """OWNER/REPO, and the host if it was given as a URL."""
    if not (parts := _parts(text, _REPOSITORY_FORMS)):
        raise VerdictError(f"{text!r} does not name a repository. Give OWNER/REPO or its URL.")
    return parts["repository"], parts.get("host")


def _parts(text: str, forms: tuple[str, ...]) -> dict[str, str] | None:
    matches = (re.fullmatch(form, text.strip(), re.ASCII) for form in forms)
    return next((match.groupdict() for match in matches if match), None)
