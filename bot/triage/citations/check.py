"""Checks a report's citations, lists those that matter, and sums up the rest in one row."""

import re
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, takewhile

from bot.issue.reading import Reading
from bot.issue.snapshot import IssueSnapshot
from bot.triage.citations.cited import Citation, citations
from bot.triage.citations.files import CitedFile, CitedFiles, check_lines
from bot.triage.citations.names import check_name_in_file
from bot.triage.citations.quotations import check_excerpt
from bot.triage.citations.searches import ClaimedSearch, check_search, searches
from bot.triage.citations.sentences import Sentence, sentences
from bot.triage.citations.versions import CodeVersion, CodeVersions
from bot.workspace.tree import Tree
from report_formats.model import Claim

_MAX_CITATIONS = 60
_MAX_SEARCHES = 5
_MAX_REFUTED = 5
_MAX_NAMED = 3
_SECONDS = 30  # An invented name costs a walk through its file's history.
_ARGUES_FROM_CODE = 3  # Fewer citations than this are not worth a row, unless one is refuted.
_OTHER_CODE = re.compile(r"\b(?:v\d+\.\d+|(?:commit|branch|fork|tag|release) `?\S*[\d/])")


def check_citations(
    issue: IssueSnapshot, reading: Reading, base: Tree, reporters: Tree | None
) -> list[Claim]:
    """The rows for the table of claims. `reporters` is None if that version is not at hand."""
    cited, searched = each_citation(issue, reading, base, reporters)
    refuted = [row for row in cited if row.status == "refuted"][:_MAX_REFUTED]
    rest = [row for row in cited if row not in refuted]
    return [*refuted, *searched, *([_summed(rest)] if len(rest) >= _ARGUES_FROM_CODE else ())]


def each_citation(
    issue: IssueSnapshot, reading: Reading, base: Tree, reporters: Tree | None
) -> tuple[list[Claim], list[Claim]]:
    """A row for each precise citation, and one for each search that is said to find nothing."""
    versions = _versions(issue, reading, base, reporters)
    prose = list(sentences(reading))
    cited = _cited(prose, versions, issue.repository_url)
    reporters_code = _reporters_code(reading, cited)
    files = CitedFiles(versions, cited, reporters_code)

    rows: list[Claim] = []
    deadline = time.monotonic() + _SECONDS
    for citation in takewhile(lambda _: time.monotonic() < deadline, cited):
        if not (file := files.find(citation)):
            rows += filter(None, [files.not_found(citation)])
        elif detailed := _details(file, versions, reporters_code):
            rows += detailed
        elif citation.lines and not citation.ref:  # A pinned link's lines are another commit's.
            rows.append(check_lines(file, citation.lines, versions))
    placed = [any(v.ending_in(one.path) for v in versions) for one in cited if one.lines]
    is_this_code = sum(placed) >= len(placed) / 2
    wanted: dict[str, ClaimedSearch] = {}
    for search in (one for sentence in prose for one in searches(sentence)):
        wanted.setdefault(search.term, search)
    searched = (check_search(one, versions, is_this_code=is_this_code) for one in wanted.values())
    return list({row.text: row for row in rows}.values()), list(islice(searched, _MAX_SEARCHES))


def _summed(rows: Sequence[Claim]) -> Claim:
    found = [row for row in rows if row.status == "verified"]
    others = [row for row in rows if row.status != "verified"]
    evidence = f"{len(found)} of {len(rows)} are as cited."
    if others:
        evidence += f" One that is not confirmed is “{others[0].text}” {others[0].evidence}"
    return Claim(
        text=f"The code is as the report cites it, in {len(rows)} places.",
        status="unverified" if others else "verified",
        evidence=evidence,
        locations=[row.locations[-1] for row in found if row.locations][:_MAX_NAMED],
    )


def _versions(
    issue: IssueSnapshot, reading: Reading, base: Tree, reporters: Tree | None
) -> CodeVersions:
    newest = CodeVersion(base, "the base", is_base=True)
    if reporters is None:
        folders = {folder.removeprefix("src/") for folder in base.folders}
        names = [*(issue.repository or "").split("/")[1:], *(f for f in folders if "/" not in f)]
        is_elsewhere = bool(reading.versions(names) or _OTHER_CODE.search(reading.prose))
        return CodeVersions((newest,), is_elsewhere, is_exact=False)
    if reporters.commit == base.commit:
        return CodeVersions((newest,), is_elsewhere=False, is_exact=True)
    theirs = CodeVersion(reporters, "the reporter's version", is_base=False)
    return CodeVersions((theirs, newest), is_elsewhere=False, is_exact=True)


def _cited(prose: Sequence[Sentence], versions: CodeVersions, url: str | None) -> list[Citation]:
    distinct: dict[tuple[object, ...], Citation] = {}
    for one in (one for sentence in prose for one in citations(sentence, url)):
        if one.ref and one.ref[6:] and versions.all[0].tree.commit.startswith(one.ref):
            one = replace(one, ref=None)
        distinct.setdefault((one.label, one.name, one.sentence.quoted), one)
        if len(distinct) == _MAX_CITATIONS:
            break
    starts = {one.path.partition("/")[0] for one in distinct.values()}
    return [_unglued(one, starts, versions) for one in distinct.values()]


def _unglued(cited: Citation, starts: set[str], versions: CodeVersions) -> Citation:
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


def _details(file: CitedFile, versions: CodeVersions, reporters_code: str) -> list[Claim]:
    """The rows for what the citation says is in the file."""
    name = check_name_in_file(file, versions, reporters_code) if file.cited.name else None
    return [row for row in (name, check_excerpt(file, versions)) if row]
