"""Turns a report's citations into rows of claims, and keeps quiet about a report with none."""

import re
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, takewhile

from bot.issue.reading import Reading
from bot.issue.snapshot import IssueSnapshot
from bot.triage.citations.cited import Citation, citations
from bot.triage.citations.files import File, Files, check_file
from bot.triage.citations.names import check_loose_names, check_name_in_file
from bot.triage.citations.quotations import check_excerpt, check_messages
from bot.triage.citations.searches import check_search, searches
from bot.triage.citations.sentences import Sentence, sentences
from bot.triage.citations.versions import Version, Versions
from bot.workspace.tree import Tree
from report_formats.model import Claim

_MAX_CITATIONS = 60
_MAX_SEARCHES = 5
_MAX_ROWS = 30
_SECONDS = 30  # An invented name costs a walk through its file's history.
_ARGUES_FROM_CODE = 3  # With this many precise citations, looser ones are checked too.
_ORDER = {"refuted": 0, "unverified": 1, "verified": 2}
_OTHER_CODE = re.compile(r"\b(?:v\d+\.\d+|(?:commit|branch|fork|tag|release) `?\S*[\d/])")


def check_citations(
    issue: IssueSnapshot,
    reading: Reading,
    base: Tree,
    reporters: Tree | None,
    repository_url: str | None,
) -> list[Claim]:
    """Refuted rows come first. `reporters` is None if that version is unknown or has no tag."""
    versions = _versions(issue, reading, base, reporters)
    prose = list(sentences(reading))
    cited = _cited(prose, versions, repository_url)
    reporters_code = _reporters_code(reading, cited)
    files = Files(versions, cited, reporters_code)

    precise: list[Claim] = []
    loose: list[Claim] = []
    deadline = time.monotonic() + _SECONDS
    for citation in takewhile(lambda _: time.monotonic() < deadline, cited):
        file = files.find(citation)
        if file and (detailed := _details(file, versions, reporters_code)):
            precise += detailed
        elif row := check_file(file, versions) if file else files.not_found(citation):
            is_precise = row.status == "refuted" or (file and citation.lines)
            (precise if is_precise else loose).append(row)
    wanted = dict.fromkeys(search for sentence in prose for search in searches(sentence))
    precise += [check_search(search, versions) for search in islice(wanted, _MAX_SEARCHES)]

    rows = _distinct(precise)
    if len(rows) + sum(row.status != "verified" for row in loose) >= _ARGUES_FROM_CODE:
        done = {citation.name.rpartition(".")[2] for citation in cited}
        rows += check_messages(prose, reading, versions)
        rows += check_loose_names(prose, versions, reporters_code, done)
        rows += loose
    return sorted(_distinct(rows), key=lambda row: _ORDER[row.status])[:_MAX_ROWS]


def _versions(
    issue: IssueSnapshot, reading: Reading, base: Tree, reporters: Tree | None
) -> Versions:
    newest = Version(base, "the base", is_base=True)
    if reporters is None:
        folders = {folder.removeprefix("src/") for folder in base.folders}
        names = [*(issue.repository or "").split("/")[1:], *(f for f in folders if "/" not in f)]
        is_elsewhere = bool(reading.versions(names) or _OTHER_CODE.search(reading.prose))
        return Versions((newest,), is_elsewhere, is_exact=False)
    if reporters.commit == base.commit:
        return Versions((newest,), is_elsewhere=False, is_exact=True)
    theirs = Version(reporters, "the reporter's version", is_base=False)
    return Versions((theirs, newest), is_elsewhere=False, is_exact=True)


def _cited(prose: Sequence[Sentence], versions: Versions, url: str | None) -> list[Citation]:
    distinct: dict[tuple[object, ...], Citation] = {}
    for one in (one for sentence in prose for one in citations(sentence, url)):
        if one.ref and one.ref[6:] and versions.all[0].tree.commit.startswith(one.ref):
            one = replace(one, ref=None)
        distinct.setdefault((one.label, one.name, one.sentence.quoted), one)
        if len(distinct) == _MAX_CITATIONS:
            break
    starts = {one.path.partition("/")[0] for one in distinct.values()}
    return [_unglued(one, starts, versions) for one in distinct.values()]


def _unglued(cited: Citation, starts: set[str], versions: Versions) -> Citation:
    """A pasted table can lose the gaps between its cells, which glues a word onto a path."""
    word = cited.path.partition("/")[0]
    cuts = (n for n in range(len(word)) if word[n:] in starts and (n == 0 or word[:n].isalpha()))
    paths = (cited.path[n:] for n in cuts)
    found = (path for path in paths if any(version.ending_in(path) for version in versions))
    return replace(cited, path=next(found, cited.path))


def _reporters_code(reading: Reading, cited: Sequence[Citation]) -> str:
    """The report's examples, logs and tracebacks: all its blocks but the quotations of a file."""
    quoted = {line.strip() for one in cited if one.lines for line in one.sentence.quoted}
    quoted |= {one.sentence.text for one in cited}
    blocks = [block for block in reading.blocks if block.form != "inline"]
    lines = (line for block in blocks for line in block.text.split("\n"))
    return "\n".join(line for line in lines if not {line.strip(), line.lstrip("#/ ")} & quoted)


def _details(file: File, versions: Versions, reporters_code: str) -> list[Claim]:
    """The rows for what the citation says is in the file."""
    name = check_name_in_file(file, versions, reporters_code) if file.cited.name else None
    return [row for row in (name, check_excerpt(file, versions)) if row]


def _distinct(rows: Sequence[Claim]) -> list[Claim]:
    return list({row.text: row for row in rows}.values())
