"""What a repository's labels mean, whatever it calls them."""

import re
from collections.abc import Iterable, Mapping
from typing import get_args

from report_formats.model import IssueType

# A key of `labels` in verdict.yml, to the label that is made if the repository has none like it.
DEFAULTS = {
    "bug": "bug",
    "feature": "enhancement",
    "question": "question",
    **{f"priority_{level}": f"priority: {level}" for level in ("urgent", "high", "medium", "low")},
    **{f"effort_{level}": f"effort: {level}" for level in ("high", "medium", "low")},
}

_TYPE = "(?:(?:type|kind|category|issue|t|c) )?(?:{})"
_PRIORITY = "(?:(?:priority|prio) )?p{1}(?: .*)?|(?:priority|prio|p) (?:{0}|{1})|(?:{0}) priority"
_EFFORT = "(?:effort|difficulty|complexity|e) (?:{0})|(?:{0}) effort"
_MEANINGS = {
    "bug": _TYPE.format("bug|bug report|defect"),
    "feature": _TYPE.format("enhancement|feature|feature request|new feature|improvement"),
    "question": _TYPE.format("question|support|usage question"),
    "priority_urgent": _PRIORITY.format("urgent|critical|critical urgent|highest", 0),
    "priority_high": _PRIORITY.format("high", 1),
    "priority_medium": _PRIORITY.format("medium|normal", 2),
    "priority_low": _PRIORITY.format("low", 3),
    "effort_high": _EFFORT.format("high|large|hard"),
    "effort_medium": _EFFORT.format("medium|moderate"),
    "effort_low": _EFFORT.format("low|small|easy"),
}
# Wider than the meanings: `P4` or `type: docs` has no key, yet settles its group.
_GROUPS = {
    "type": r"(?:type|kind) .*|not a bug",
    "priority": r"(?:priority|prio)\b.*|.* priority|p\d(?: .*)?",
    "effort": r"(?:effort|difficulty|complexity)\b.*|.* effort",
}
_AREA = re.compile(
    r"\W*(?:(?:area|component|comp|module|package|pkg|scope|topic)\W+|a[-:] ?)(\w.*)", re.I
)


def group_of_key(key: str) -> str:
    return key.partition("_")[0] if "_" in key else "type"


def meaning(label: str, names: Mapping[str, str] = {}) -> str | None:
    """The key of `DEFAULTS` that the label stands for. `names` holds the repository's choices."""
    chosen = (key for key, name in names.items() if name.lower() == label.lower())
    known = (key for key, pattern in _MEANINGS.items() if re.fullmatch(pattern, _plain(label)))
    return next((key for key in (*chosen, *known) if key in DEFAULTS), None)


def chosen_type(labels: Iterable[str], names: Mapping[str, str]) -> tuple[IssueType, str] | None:
    """The type for which verdict.yml names one of these labels, and that label."""
    kinds = {names.get(kind, "").lower(): kind for kind in get_args(IssueType)}
    return next(((kinds[it.lower()], it) for it in labels if it.lower() in kinds), None)


def group_of(label: str, names: Mapping[str, str] = {}) -> str | None:
    """One of "type", "priority" and "effort", or None."""
    if key := meaning(label, names):
        return group_of_key(key)
    return next((name for name, form in _GROUPS.items() if re.fullmatch(form, _plain(label))), None)


def label_for(key: str, labels: Iterable[str], names: Mapping[str, str]) -> str | None:
    """None where the repository has a scheme of its own that lacks the level, or wants no label."""
    labels = list(labels)
    if key in names:
        return next((it for it in labels if it.lower() == names[key].lower()), names[key] or None)
    if found := [label for label in labels if meaning(label, names) == key]:
        return min(found, key=len)
    group = group_of_key(key)
    others = (label for label in labels if label.lower() not in DEFAULTS.values())
    return None if any(group_of(label) == group for label in others) else DEFAULTS[key]


def area_name(label: str) -> str | None:
    """`parser` for `area: parser`. None for a label that does not look like an area."""
    found = _AREA.fullmatch(label)
    return _plain(found[1]) if found else None


def _plain(label: str) -> str:
    without_emoji = re.sub(r"(?<!\w):\w+:", " ", label.lower())
    return " ".join(re.findall(r"[^\W_]+", without_emoji))
