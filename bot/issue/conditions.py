"""The reporter's conditions: what their machine had that the sandbox may not."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache
from typing import Literal
from zoneinfo import ZoneInfo, available_timezones

from bot.issue.reading import Reading

System = Literal["Windows", "macOS", "Linux"]

_SYSTEMS: Mapping[System, str] = {
    "Windows": r"\b(?:Windows|WINDOWS)\b|(?i:\b(?:on|os\W{1,4}|under|unter) ?windows\b"
    r"|\bwin ?(?:32|64|1[01])\b|\bwindows[ -](?:\d|only)|\bpowershell\b)",
    "macOS": r"(?i:\bmac ?os\b|\bos ?x\b|\bdarwin\b|\bmacbook\b|\b(?:on|my) (?:a )?mac\b)",
    "Linux": r"(?i:\b(?:linux|ubuntu|debian|fedora|centos|alpine|wsl2?)\b)",
}
_SYSTEM_IN_PATH: Mapping[System, str] = {
    "Windows": r'(?:File "|\bat .{0,80})[A-Za-z]:\\',
    "macOS": r'(?:File "|\bat .{0,80})/(?:Users|opt/homebrew)/',
}
_RUNTIME = re.compile(
    r"\b(?P<name>python|node|(?P<at_one>go|rust))(?:\.?js|c|lang)?(?:\W{1,3}version)?\W{0,8}v?"
    r"(?P<version>(?<![\d.])(?(at_one)1\.\d{2,3}|(?:[23]\.\d{1,2}|[12]\d)))(?!\d)",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(r"\n|[.;!?](?: |$)|,? (?:but|while|whereas|aber|mais|pero) ")
_ALL_IS_WELL = re.compile(
    r"(?<!not )(?<!n't )(?<!longer )\b"
    r"(?:works?|worked|fine|passes|ok|right|correct|funktioniert|fonctionne)\b"
    r"|(?:not|n't) (?:happen|occur|reproduce|affected|on\b)",
    re.IGNORECASE,
)
_FAILS = re.compile(r"(?i)\b(?:fail|br[eo]a?k|crash|wrong|error|raise|throw|not\b|bug)|n't")
_SINGLED_OUT = re.compile(
    r"\b(?:only|specific|nur|solo|seulement|since|after|upgrad\w+|switch\w+)\b", re.IGNORECASE
)
_UNTICKED = re.compile(r"^\s*[-*] \[ \].*", re.MULTILINE)

_SPEAKS_OF_ZONE = re.compile(
    r"time ?zone|\btz\b|zeitzone|fuseau|zona horaria|\b(?:local|system|machine|server|computer)\b"
    r"|\b(?:I|we)(?: am| are|'m|'re| live)(?: \w+)? in\b|\b(?:based|located|here) in\b|\btime\b",
    re.IGNORECASE,
)
_TZ_VARIABLE = re.compile(r"\bTZ ?= ?['\"]?([A-Za-z_]+(?:/[\w+-]+){0,2})")
_ZONE_NAME = re.compile(r"\b[A-Z][a-z]+(?:/[A-Z][\w+-]+){1,2}")
_ZONE_ALONE = re.compile(rf"(?m)^(?:It(?: is|'s) )?\W*({_ZONE_NAME.pattern})\W*$")
_IS_IN_UTC = re.compile(r"(?im)(?:^|^it(?: is|'s)|\btz|time ?zone(?: is)?)\W*(?:Etc/)?UTC\W*$")
_PLACE = re.compile(r"\b[A-Z][a-z]+(?: [A-Z][a-z]+)?")
_OFFSET = re.compile(r"\b(?:UTC|GMT) ?([+-]) ?(\d\d?)(?::?(\d\d))?\b")
_PRINTED_DATE = re.compile(r"\d\d:\d\d:\d\d GMT[+-]\d{4}")
_ABBREVIATIONS = {
    **dict.fromkeys(("PST", "PDT", "Pacific"), "America/Los_Angeles"),
    **dict.fromkeys(("EST", "EDT", "Eastern"), "America/New_York"),
    **dict.fromkeys(("CET", "CEST"), "Europe/Berlin"),
    **dict.fromkeys(("AEST", "AEDT"), "Australia/Sydney"),
    "JST": "Asia/Tokyo",
}
_LOCALE = re.compile(
    r"(?:\b(?:LANG|LC_[A-Z]+)|(?i:\blocale(?: is| set to)?))\W{1,8}([a-z]{2})[_-]([A-Z]{2})\b"
)
_SPEAKS_OF_LOCALE = re.compile(
    r"(?i:\blocale|\b(?:system|regional) (?:language|settings))|set to [A-Z]\w+(?:an|sh|ch|ese)\b"
)
_OWN_DATA = re.compile(
    r"\b(?:my|our|attached|mein\w{0,2}|mon|ma|mi) (?:[\w-]{1,20} ){0,2}?"
    r"(?:files?|data\w*|dat(?:ei|en)\w*|db|tables?|folders?|director(?:y|ies)|config\w*|logs?"
    r"|[\w-]{1,40}\.[a-z]{2,7})\b",
    re.IGNORECASE,
)
_WITHOUT = re.compile(r"(?:without|no module named|not|n't|uninstall\w*|ohne)\W+(?:\w+\W+){0,2}$")
_FOR_DEVELOPERS = re.compile(r"dev\w*|tests?|testing|docs?|lint\w*|typ(?:es|ing)|bench\w*|all|ci")


@dataclass(frozen=True)
class Conditions:
    system: System | None = None
    blames_system: bool = False  # The report ties the bug to it, and does not just mention it.
    time_zone: str | None = None  # An IANA name.
    locale: str | None = None  # Such as "de_DE".
    blames_locale: bool = False
    runtimes: Mapping[str, str] = field(default_factory=dict)  # "python" to "3.9", "node" to "18".
    blames_runtime: bool = False
    extras: tuple[str, ...] = ()  # Only ever names that the project declares.
    own_data: str | None = None  # The words in which they speak of a file or data of their own.


def read_conditions(
    reading: Reading, declared: Mapping[str, Iterable[str]] | None = None
) -> Conditions:
    """`declared` maps each of the project's extras to the packages that it brings."""
    text = _UNTICKED.sub("", reading.text)
    clauses = [clause[:500] for clause in _CLAUSE_END.split(text)]
    failing = "\n".join(part for clause in clauses for part in _failing_parts(clause))
    system = _system(failing, text)
    runtimes: dict[str, str] = {}
    for found in _RUNTIME.finditer(failing):
        runtimes.setdefault(found["name"].lower(), found["version"])
    locale, data = _LOCALE.search(failing), _OWN_DATA.search(reading.prose)
    return Conditions(
        system=system,
        blames_system=_is_blamed("|".join(_SYSTEMS.values()), reading.title, clauses),
        time_zone=next(_time_zones(reading, failing), None),
        locale=f"{locale[1]}_{locale[2]}" if locale else None,
        blames_locale=bool(_SPEAKS_OF_LOCALE.search(reading.prose)),
        runtimes=runtimes,
        blames_runtime=_is_blamed(f"(?i:{_RUNTIME.pattern})", reading.title, clauses),
        extras=tuple(
            name for name, packages in (declared or {}).items() if _has(text, name, [*packages])
        ),
        own_data=data[0] if data else None,
    )


def _failing_parts(clause: str) -> Iterator[str]:
    """In "fails on A and B, works on C", each part goes by its own verb or the last one."""
    if not _ALL_IS_WELL.search(clause):
        yield clause
        return
    parts = re.split(r",| and | \(", clause)
    works = [bool(_ALL_IS_WELL.search(p)) or (False if _FAILS.search(p) else None) for p in parts]
    current = next((verb for verb in works if verb is not None), True)
    for part, verb in zip(parts, works, strict=True):
        if not (current := current if verb is None else verb):
            yield part


def _system(failing: str, text: str) -> System | None:
    """A system that is not ours goes first, since a report may name several."""
    named = [name for name, pattern in _SYSTEMS.items() if re.search(pattern, failing)]
    named += [name for name, pattern in _SYSTEM_IN_PATH.items() if re.search(pattern, text)]
    # One that is named only beside something that works may still be the reporter's.
    named += [name for name in ("Windows", "macOS") if re.search(_SYSTEMS[name], text)]
    return next(iter(named), None)


def _is_blamed(pattern: str, title: str, clauses: list[str]) -> bool:
    """A condition is blamed in the title, with a word like "only", or by a case that works."""
    said = (clause for clause in clauses if re.search(pattern, clause))
    return bool(re.search(pattern, title)) or any(
        _SINGLED_OUT.search(clause) or _ALL_IS_WELL.search(clause) for clause in said
    )


def _time_zones(reading: Reading, failing: str) -> Iterator[str]:
    """Surest first. A zone in quoted code is an input, and says nothing of the machine."""
    zones = _zones()
    yield from (name for name in _TZ_VARIABLE.findall(failing) if name in zones.values())
    yield from (zones[name] for name in _ZONE_ALONE.findall(reading.prose) if name in zones)
    prose = reading.prose.split("\n")
    # A form gives the answer on the line below the question.
    lines = (f"{above} {line}" for above, line in zip(["", *prose], prose, strict=False))
    clauses = (clause for line in lines for clause in _CLAUSE_END.split(line))
    said = " . ".join(
        clause
        for clause in clauses
        if _SPEAKS_OF_ZONE.search(clause) and not _ALL_IS_WELL.search(clause)
    )
    for pattern in (_ZONE_NAME, _PLACE, re.compile(r"\b\w+\b")):
        yield from (zones[name] for name in pattern.findall(_OFFSET.sub("", said)) if name in zones)
    for sign, hours, minutes in _OFFSET.findall(" ".join([said, *_PRINTED_DATE.findall(failing)])):
        offset = timedelta(hours=int(f"{sign}{hours}"), minutes=int(f"{sign}{minutes or 0}"))
        yield from (name for name in _by_constancy() if _offsets(name) == {offset})
    # It comes last, since reports on time name it whatever their machine's zone.
    yield from ("UTC" for _ in _IS_IN_UTC.findall(failing))


@cache
def _zones() -> Mapping[str, str]:
    """Each way to name a zone, to its IANA name."""
    names = {name: name for name in sorted(available_timezones()) if "/" in name}
    places = (name for name in names if not name.startswith(("Etc/", "US/", "Canada/", "Brazil/")))
    cities = {name.rpartition("/")[2].replace("_", " "): name for name in places if "/" in name}
    known = {word: name for word, name in _ABBREVIATIONS.items() if name in names}
    return cities | known | names


def _by_constancy() -> list[str]:
    """The zones that are a bare offset come first."""
    return sorted(set(_zones().values()), key=lambda name: (not name.startswith("Etc/GMT"), name))


def _offsets(name: str) -> set[timedelta | None]:
    return {ZoneInfo(name).utcoffset(datetime(2024, month, 1)) for month in (1, 7)}


def _has(text: str, extra: str, packages: list[str]) -> bool:
    """Whether the reporter names the extra, or every package in it, as something that they have."""
    name = _spellings(extra)
    in_brackets = rf"\w\[(?:[\w-]++, ?)*{name}(?:, ?[\w-]++)*\]"
    if _affirms(text, rf"{in_brackets}|\b{name}\W{{1,2}}extra\b|\bextras?\W{{1,3}}{name}\b"):
        return True
    if not packages or _FOR_DEVELOPERS.fullmatch(extra):
        return False
    return all(_affirms(text, rf"(?<![\w-]){_spellings(one)}(?![\w-])") for one in packages)


def _spellings(name: str) -> str:
    return "[-_.]".join(map(re.escape, re.split("[-_.]", name)))


def _affirms(text: str, pattern: str) -> bool:
    mentions = list(re.finditer(pattern, text, re.IGNORECASE))
    return bool(mentions) and not any(
        _WITHOUT.search(text[max(0, found.start() - 40) : found.start()].lower())
        or re.match(r"\W{0,3} ?(?:is |was )?(?:not|n't) installed", text[found.end() :][:30])
        for found in mentions
    )
