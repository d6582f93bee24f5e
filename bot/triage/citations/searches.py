"""Checks claims that a search of the code finds nothing."""

import re
from dataclasses import dataclass

from bot.triage.citations.sentences import Sentence
from bot.triage.citations.versions import CodeVersion, CodeVersions
from bot.workspace.git import GitError
from bot.workspace.tree import Match
from report_formats.model import Claim

_NOTHING = (
    r"(?:\b(?:0|zero|no) (?:hits|matches|results|occurrences)|\b(?:f[io]u?nds?|returns?|returned"
    r"|shows?|showed|yields?|yielded|gives?|gave|(?:turn|come|came)\w* up) (?:nothing|empty))\b"
)
_SEARCHES = (
    # `grep -rn "name" src/` returns nothing
    re.compile(
        r"`(?:git grep|grep|rg)(?P<options>(?>(?: -[a-zA-Z]++)*)) "
        r"(?P<term>\"[^\"`]++\"|'[^'`]++'|[^\s`-][^\s`]*+)(?: (?P<scope>[\w./-]++))?`"
        rf"(?P<between>[^.`]{{0,30}}?){_NOTHING}"
    ),
    # a search for `name` across src/ finds nothing
    re.compile(
        r"\b(?:[Gg]rep(?:ping|ped)?|[Ss]earch(?:ing|ed)?)(?P<options>)"
        r"(?: (?:of |in |through )?the (?:whole |entire )?(?:code(?:base)?|source|repo\w*))?"
        r" for (?P<term>`[^`]++`|\"[^\"]++\"|'[^']++'|[^\s`]++)"
        r"(?: (?:in|across|under) (?!the )`?(?P<scope>[\w./-]++)`?)?"
        rf"(?P<between>[^.`]{{0,50}}?){_NOTHING}"
    ),
)
_NOT_THE_CODE = re.compile(
    r"\b(?:issues?|tracker|docs|documentation|logs?|output|google|web|online|UI|box|bar|page|site"
    r"|results? list|database|index)\b",
    re.IGNORECASE,
)
_SAYS_CODE = re.compile(r"grep|\brg\b|\b(?:code|codebase|source|repo|repository)\b", re.IGNORECASE)
_PLAIN_BETWEEN = re.compile(
    r"(?:\W|\b(?:in|across|the|whole|entire|code|codebase|source|repo|repository|and|it|returns"
    r"|returned|finds|found|gives|gave|yields|shows|got)\b)*"
)
_EXCEPTION = re.compile(
    r"\W*(?:\w+ ){0,2}(?:outside|except|other|besides|apart|but|beyond|in|for)\b"
)
_PATTERN_SYNTAX = re.compile(r"[\\|*+?^$\[]")


@dataclass(frozen=True)
class ClaimedSearch:
    term: str
    scope: str  # A folder or a file, perhaps only its last parts. Empty for everywhere.
    ignore_case: bool
    is_plain: bool  # No word narrows the search, or excepts some of its hits.


def searches(sentence: Sentence) -> list[ClaimedSearch]:
    found = []
    for match in (match for form in _SEARCHES for match in form.finditer(sentence.text)):
        term, scope = match["term"], (match["scope"] or "").removeprefix("./").strip("/.")
        term = term[1:-1] if term[0] == term[-1] and term[0] in "`'\"" else term
        # A product has searches of its own, and a report may be about one that finds nothing.
        is_of_code = _SAYS_CODE.search(sentence.text) or re.search(
            r"[_=(/]|[a-z][A-Z]", term + scope
        )
        if is_of_code and len(term) >= 3 and not _NOT_THE_CODE.search(sentence.words):
            is_plain = _PLAIN_BETWEEN.fullmatch(match["between"]) and not _EXCEPTION.match(
                sentence.text, match.end()
            )
            found.append(ClaimedSearch(term[:200], scope, "i" in match["options"], bool(is_plain)))
    return found


def check_search(search: ClaimedSearch, versions: CodeVersions, *, is_this_code: bool) -> Claim:
    """`is_this_code` is False if most of the files that the report cites are absent."""
    where = f" in `{search.scope}`" if search.scope else ""
    text = f"A search for `{search.term}`{where} finds nothing."
    version = versions.all[0]
    if not any(_in_scope(path, search.scope) for path in version.tree.paths):
        return versions.against(text, f"There is no such path at {version.name}.", is_sure=False)
    if not is_this_code:
        evidence = "Most of the cited files are absent, so a search here would show nothing."
        return Claim(text=text, status="unverified", evidence=evidence)
    try:
        hits = _hits(version, search)
        later = [] if hits or version is versions.base else _hits(versions.base, search)
    except GitError:
        return Claim(text=text, status="unverified", evidence="The search took too long.")
    if not hits and _PATTERN_SYNTAX.search(search.term):
        evidence = f"It is not at {version.name} as plain text. It was not run as a pattern."
        return Claim(text=text, status="unverified", evidence=evidence)
    if not hits:
        evidence = f"It finds nothing at {version.name}."
        evidence += f" At the base it finds {_count(later)}." if later else ""
        places = versions.base.place(later[0].path, later[0].line) if later else []
        return Claim(text=text, status="verified", evidence=evidence, locations=places)
    in_code = [hit for hit in hits if hit.path in version.sources]
    evidence = f"It finds {_count(hits)} at {version.name}"
    evidence += "." if in_code else ", none of them in production code."
    places = [place for hit in (in_code or hits)[:3] for place in version.place(hit.path, hit.line)]
    is_sure = bool(in_code) and search.is_plain
    return versions.against(text, evidence, is_sure=is_sure, locations=places)


def _hits(version: CodeVersion, search: ClaimedSearch) -> list[Match]:
    matches = version.tree.search(search.term, ignore_case=search.ignore_case)
    return [match for match in matches if _in_scope(match.path, search.scope)]


def _in_scope(path: str, scope: str) -> bool:
    return not scope or f"/{scope}/" in f"/{path}/"


def _count(hits: list[Match]) -> str:
    return "1 line" if len(hits) == 1 else f"{len(hits)} lines"
