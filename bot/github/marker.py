"""The hidden first line of Verdict's comment. Every later release must be able to read it."""

import re

from report_formats.model import Verdict

_MARKER = re.compile(r"<!-- verdict:report v=\d+(?P<fields>( [a-z_]+=\S+)*) -->")
_UPDATE = re.compile(r"<!-- verdict:update v=\d+ (?P<topic>\w+)=(?P<value>\S+) -->")
_DISCLOSED = " disclosed=yes"


def marker(verdict: Verdict | None, *, disclosed: bool = False) -> str:
    return f"<!-- verdict:report v=1 verdict={verdict or 'none'}{_DISCLOSED * disclosed} -->"


def is_marked(body: str | None) -> bool:
    """Anyone can paste a marker, so this says nothing about who wrote the comment."""
    return _MARKER.match(body or "") is not None


def update_marker(topic: str, value: str) -> str:
    """The first line of a short comment that tells people of a change."""
    return f"<!-- verdict:update v=1 {topic}={value} -->"


def marked_update(body: str | None, topic: str) -> str | None:
    match = _UPDATE.match(body or "")
    return match["value"] if match and match["topic"] == topic else None


def update_topic(body: str | None) -> str:
    return match["topic"] if (match := _UPDATE.match(body or "")) else ""


def is_verdicts(body: str | None) -> bool:
    """Whether it is marked as any kind of comment that Verdict writes."""
    return is_marked(body) or _UPDATE.match(body or "") is not None


def marked_verdict(body: str | None) -> Verdict | None:
    """Fields and verdicts that a later release added are passed over."""
    match = _MARKER.match(body or "")
    fields = match["fields"].split() if match else []
    return next((verdict for verdict in Verdict if f"verdict={verdict}" in fields), None)


def is_disclosed(body: str | None) -> bool:
    """Whether a maintainer had the details published, knowing of a suspected vulnerability."""
    match = _MARKER.match(body or "")
    return match is not None and _DISCLOSED in match["fields"]
