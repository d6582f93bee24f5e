"""Finds the version of the project on which the reporter saw the bug."""

import re
from collections.abc import Iterable, Iterator

_MAX_LINE = 2000
_RESULT = re.compile(r"^Out ?\[\d{1,6}\]: ?")
_VERSION = re.compile(
    r"(?<![\w.])v?(\d{1,4}(?:\.\d{1,4}){1,3}(?:[-.]?(?:a|b|rc|alpha|beta|dev|post)\.?\d{0,6})?)"
    r"(?![\w]|\.\w)"
)
_GOOD_BEFORE = re.compile(
    r"(?:(?<!not )(?<!n't )(?<!longer )\bwork(?:s|ed|ing)|\bfine|\bok|no such \w+|not? (?:happen|"
    r"exist|reproduce|occur)\w*|n't (?:happen|exist|reproduce|occur)|(?:upgrad|updat)\w+ from"
    r"|(?<!but )not with|fixed in|downgrad\w+|before|prior to)"
    r"(?:(?!\bbut\b|\bto \W?v?\d|\bfail)[^.,;\d]){0,40}$",
    re.IGNORECASE,
)
_GOOD_AFTER = re.compile(
    r"\W{0,3}(?:and (?:earlier|before|older) )?(?:(?:is|are|was|it) )?"
    r"(?:work(?:s|ed)|fine|ok\b|unaffected|not affected)",
    re.IGNORECASE,
)
_OTHER = re.compile(
    r"python|node|npm|yarn|pip|\bos\b|ubuntu|debian|mac|windows|linux|chrome|firefox|safari",
    re.IGNORECASE,
)
_UNNAMED = re.compile(
    r"(?:^\W{0,4}|\b(?:in|on|with|using|since|to|of|at|the|from|release) |\[)[`*]{0,2}"
    r"(?:(?P<word>version|release|tag)s?[ :*`]{1,6})?(?:>= ?)?$",
    re.IGNORECASE,
)


def reported_versions(text: str, names: Iterable[str]) -> list[str]:
    spellings = ("[-_]".join(map(re.escape, re.split("[-_]", name))) for name in names if name)
    known = "|".join(spellings) or "(?!)"
    named = re.compile(
        rf"(?<![\w-])(?:{known})(?:\.js)?(?:\W{{1,4}}(?:__)?version(?:__)?)?(?:\W{{1,8}}|$)"
        r"(?:is )?$",
        re.IGNORECASE,
    )
    mentioned = re.compile(rf"(?<![\w-])(?:{known})(?![\w-])", re.IGNORECASE)
    ranks: dict[str, int] = {}
    good = set()
    for above, before, version, after in _mentions(text):
        if _GOOD_BEFORE.search(before) or _GOOD_AFTER.match(after) or before.endswith(("<", "<=")):
            good.add(version)
        elif (rank := _rank(above, before, named, mentioned)) is not None:
            ranks[version] = min(rank, ranks.get(version, rank))
    seen = {version: rank for version, rank in ranks.items() if version not in good}
    # A version that stands by the project's name leaves no room for guesses.
    worst = 1 if 0 in seen.values() else 2
    return sorted((version for version in seen if seen[version] <= worst), key=seen.__getitem__)


def _mentions(text: str) -> Iterator[tuple[str, str, str, str]]:
    """Each version, with the line above it and the words on either side."""
    above = ""
    for whole in text.split("\n"):
        line = _RESULT.sub("", whole[:_MAX_LINE].strip())
        for found in _VERSION.finditer(line):
            before = line[max(0, found.start() - 80) : found.start()]
            yield above, before, found[1], line[found.end() : found.end() + 40]
        if line and not line.startswith(("```", "~~~")):
            above = line[:200]


def _rank(
    above: str, before: str, named: re.Pattern[str], mentioned: re.Pattern[str]
) -> int | None:
    """How surely a version is the project's: 0 is surest, None is somebody else's."""
    if named.search(before):
        return 0
    label = above.strip("#*:> ").lower()
    if "version" in label and len(before.split()) <= 1 and not _OTHER.search(before):
        is_alone = not any(character.isalnum() for character in before)
        if mentioned.search(label) and (is_alone or above.startswith(("#", "**"))):
            return 0
        if is_alone:
            return 1 if label in ("version", "versions", "package version") else None
    unnamed = _UNNAMED.search(before)
    if not unnamed or _OTHER.search(before[-30:]):
        return None
    return 1 if unnamed["word"] else 2 if unnamed[0][:1].isalpha() else None
