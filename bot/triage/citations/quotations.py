"""Checks quoted code."""

import re
from bisect import bisect_right
from itertools import accumulate, islice

from bot.search.locations import source_lines
from bot.triage.citations.files import CitedFile, at_base
from bot.triage.citations.sentences import Sentence
from bot.triage.citations.versions import CodeVersion, CodeVersions
from report_formats.model import Claim, Location

_MAX_HOLDERS = 50
_SHORTEST_LINE = 8  # Letters and digits. A shorter line is in every file.
_MOST = 0.8
_LONGEST_EXCERPT = 300
_DECORATION = re.compile(r"^\s*+(?:-*>|→)?\s*+(?:\d++[:|]?\s)?|(?:^|\s)(?:#|//|<--|←).*")
_SAYS_IT_QUOTES = re.compile(
    r"\b(?:code|reads|contains|source|implementation|snippet|excerpt|defined|currently|has)\b",
    re.IGNORECASE,
)
_NOT_VERBATIM = re.compile(
    r"\b(?:simplified|rough|approx|essentially|basically|effectively|pseudo|like|equivalent|output"
    r"|error|log|trace|print|result|fail|crash|trigger|call|paraphras|abridg)",
    re.IGNORECASE,
)
_NOT_SOURCE = re.compile(r"^\s*(?:>>> |\$ |[+-]|@@ |Traceback|File \"|at .*:\d+:\d+)", re.MULTILINE)


class _Squeezed:
    """A file's letters and digits alone, so that a quotation may be wrapped or quoted otherwise."""

    def __init__(self, text: str) -> None:
        lines = [_squeeze(line) for line in source_lines(text)]
        self._text = "".join(lines)
        self._ends = list(accumulate(map(len, lines)))

    def find(self, quoted: str, from_line: int = 1) -> range | None:
        """The lines that hold it: the first from `from_line` on, or else the first of all."""
        wanted = _squeeze(quoted)
        offset = self._ends[from_line - 2] if 1 < from_line <= len(self._ends) else 0
        start = self._text.find(wanted, offset)
        if start < 0 and (start := self._text.find(wanted)) < 0:
            return None
        first, last = (bisect_right(self._ends, n) + 1 for n in (start, start + len(wanted) - 1))
        return range(first, last + 1)


def _squeeze(text: str) -> str:
    return re.sub(r"\b[fr](?=[\"'])|\W+", "", text)


def check_excerpt(file: CitedFile, versions: CodeVersions) -> Claim | None:
    """The lines below the citing sentence. None if they turn out to be no quotation of the file."""
    sentence = file.cited.sentence
    plain = (_DECORATION.sub("", line) for line in sentence.quoted)
    lines = [line for line in plain if len(_squeeze(line)) >= _SHORTEST_LINE]
    if not lines:
        return None
    text = f"The quoted code is in `{file.cited.label}`."
    matches = ((version, _matches(version, file, lines)) for version in versions)
    version, found = max(matches, key=lambda match: len(match[1]))
    places = _extent(version, file.path, found)
    if len(found) >= _MOST * len(lines):
        count = "It is" if len(found) == len(lines) else f"{len(found)} of {len(lines)} lines are"
        since, moved = at_base(places[0], version, versions.base)
        evidence = f"{count} there at {version.name}, from line {places[0].start_line}.{since}"
        # Only names and numbers were compared, and an operator can be the whole point of a report.
        if differing := _first_difference(version.text(file.path), lines):
            evidence = f"The file has a line like `{differing}`, but with other operators."
            return Claim(text=text, status="unverified", evidence=evidence, locations=places)
        return Claim(text=text, status="verified", evidence=evidence, locations=places + moved)
    if not _is_offered_as_source(sentence) or file.cited.ref:
        return None
    if found:
        evidence = f"Only {len(found)} of its {len(lines)} lines are there at {version.name}."
        return Claim(text=text, status="unverified", evidence=evidence, locations=places)
    evidence = f"None of its lines is in `{file.path}` at {versions.names}."
    longest = max(lines, key=len)
    if elsewhere := next(filter(None, (_anywhere(v, longest) for v in versions)), []):
        evidence += f" `{elsewhere[0].path}` has some of it."
    is_sure = versions.is_exact and not elsewhere and bool(file.cited.lines) and len(lines) > 1
    cited = version.place(file.path, file.cited.lines[0]) if file.cited.lines else []
    return versions.against(text, evidence, is_sure=is_sure, locations=elsewhere or cited)


def _matches(version: CodeVersion, file: CitedFile, lines: list[str]) -> list[range]:
    source = _Squeezed(version.text(file.path))
    position = file.cited.lines[0] if file.cited.lines else 1
    # The longest line is the least likely to occur twice.
    if anchor := source.find(max(lines, key=len), position):
        position = max(1, anchor[0] - len(file.cited.sentence.quoted))
    return [found for line in lines if (found := source.find(line, position))]


def _extent(version: CodeVersion, path: str, found: list[range]) -> list[Location]:
    if not found:
        return []
    first = found[0][0]
    last = max(lines[-1] for lines in found if lines[0] <= first + _LONGEST_EXCERPT)
    return version.place(path, first, last)


def _first_difference(text: str, lines: list[str]) -> str | None:
    def operators(line: str) -> list[str]:
        return re.findall(r"[-+*/%<>=!&|^~]", line)

    written: dict[str, list[list[str]]] = {}
    for line in (_DECORATION.sub("", line) for line in source_lines(text)):
        written.setdefault(_squeeze(line), []).append(operators(line))
    for line in lines:
        if _squeeze(line) in written and operators(line) not in written[_squeeze(line)]:
            return line.strip().replace("`", "'")[:100]
    return None


def _is_offered_as_source(sentence: Sentence) -> bool:
    words = sentence.words
    if not sentence.is_fenced or sentence.may_be_foreign or _NOT_VERBATIM.search(words):
        return False
    is_only_the_citation = len(re.findall(r"[A-Za-z]{2,}", words)) <= 2
    says_so = is_only_the_citation or _SAYS_IT_QUOTES.search(words)
    return bool(says_so) and not _NOT_SOURCE.search("\n".join(sentence.quoted))


def _anywhere(version: CodeVersion, quoted: str) -> list[Location]:
    words = sorted(set(re.findall(r"\w+", quoted)), key=len, reverse=True)[:8]
    holders = (path for path, text in version.sources.items() if all(w in text for w in words))
    for path in islice(holders, _MAX_HOLDERS):
        if lines := _Squeezed(version.sources[path]).find(quoted):
            return version.place(path, lines[0], lines[-1])
    return []
