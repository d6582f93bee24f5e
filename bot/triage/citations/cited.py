"""Reads the files that a sentence cites, with their lines and the names it puts in them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from urllib.parse import unquote

from bot.triage.citations.sentences import Sentence

_SUFFIX = r"pyx?|[cm]?[jt]sx?|vue|svelte|go|rs|cc?|cpp|h|java|kt|rb|php|cs|swift"
_OTHER_SUFFIX = r"toml|ya?ml|json|cfg|ini|sql|sh|md|rst|html|css"
_RANGE = r"L?(?P<start>\d{1,7})(?:C\d{1,4})?(?: ?[-–] ?L?(?P<end>\d{1,7}))?\b"
_NAME = r"[A-Za-z_$][\w$]{1,80}+(?>(?:\.[A-Za-z_$][\w$]{0,80}+){0,4})"
_KIND = r"(?:function|method|class|helper|constant)"
_FILE = re.compile(
    r"(?P<url>https?://[^\s)>\]`#?]{1,500}+)(?:\?plain=1)?"
    rf"|(?<![\w./\\@~:-])(?P<path>(?>(?:[\w.@-]{{1,80}}+[/\\]){{0,15}})[\w.-]{{1,80}}?"
    rf"\.(?:{_SUFFIX}|{_OTHER_SUFFIX}))(?![\w(/-]|\.\w)"
)
_LINES_AFTER = re.compile(
    rf"(?::|#(?=L)|[`*]{{0,3}},? \(?(?:(?:at|on|around|near) )?(?:[Ll]ines? ~?|(?=L\d))){_RANGE}"
)
_LINES_BEFORE = re.compile(rf"\b[Ll]ines? {_RANGE} (?:of|in) [`*]{{0,3}}$")
_MORE_LINES = re.compile(rf"`?(?:,|;| and) ?`?:{_RANGE}")
_NAME_AFTER = re.compile(
    rf"::?(?P<joined>{_NAME})"
    rf"|[`*)]{{0,3}}(?:'s|,? (?:in|inside|defines)|,|:| \(| [-–—|])? ?(?:the )?(?P<kind>{_KIND} )?"
    rf"(?P<tick>`)?(?P<name>{_NAME})(?P<call>\(\))?(?(tick)`)(?P<kind_after> {_KIND})?"
)
_NAME_BEFORE = re.compile(
    rf"(?<![\w.$])(?P<kind>{_KIND} )?(?P<tick>`)?(?P<name>{_NAME})(?P<call>\([^()]{{0,60}}\))?"
    rf"(?(tick)`)\**(?P<kind_after> {_KIND})?"
    r"(?:,? \(?(?:(?:is )?(?:defined|declared|located) )?(?:in|at) | \(| \| )[`*\[]{0,3}$"
)
_LINK = re.compile(r"\[(?P<words>[^\[\]]{1,300}+)\]\((?P<address>https?://[^\s)]{1,500}+)\)")
_IS_FILE = re.compile(rf".*\.(?:{_SUFFIX}|{_OTHER_SUFFIX})")
_BRANCHES = ("main", "master", "HEAD")


@dataclass(frozen=True)
class Citation:
    sentence: Sentence
    path: str  # As written, perhaps only its last parts.
    lines: range | None = None
    name: str = ""  # What the sentence says is in the file.
    name_is_definition: bool = False  # It is given as a function or a class, not as any word.
    ref: str | None = None  # The commit or tag that a link is pinned to.

    @property
    def is_source(self) -> bool:
        return bool(re.search(rf"\.(?:{_SUFFIX})$", self.path))

    @property
    def label(self) -> str:
        return f"{self.path}:{span(self.lines)}" if self.lines else self.path


def span(lines: range) -> str:
    return f"{lines[0]}-{lines[-1]}" if len(lines) > 1 else str(lines[0])


def citations(sentence: Sentence, repository_url: str | None) -> Iterator[Citation]:
    text = _LINK.sub(_unlinked, sentence.text)
    for found in _FILE.finditer(text):
        cited = _file(sentence, found, repository_url)
        if cited is None:
            continue
        before, end = text[max(0, found.start() - 200) : found.start()], found.end()
        if lines := _LINES_AFTER.match(text, end):
            end = lines.end()
        elif lines := _LINES_BEFORE.search(before):
            before = before[: lines.start()]
        yield _with_name(replace(cited, lines=_range(lines)), before, text[end : end + 200])
        while lines and (lines := _MORE_LINES.match(text, end)):
            end = lines.end()
            yield replace(cited, lines=_range(lines))


def _unlinked(link: re.Match[str]) -> str:
    """A Markdown link as its address alone, unless its words add to that."""
    name = link["address"].partition("#")[0].rpartition("/")[2]
    return link["address"] if name in link["words"] else f"{link['words']} ({link['address']})"


def _file(sentence: Sentence, found: re.Match[str], repository_url: str | None) -> Citation | None:
    if found["path"]:
        return Citation(sentence, found["path"].replace("\\", "/").removeprefix("./"))
    prefix = f"{repository_url}/blob/".lower()
    if not repository_url or not found["url"].lower().startswith(prefix):
        return None
    ref, _, path = unquote(found["url"][len(prefix) :].rstrip(".,;:")).partition("/")
    return Citation(sentence, path, ref=None if ref in _BRANCHES else ref) if path else None


def _range(found: re.Match[str] | None) -> range | None:
    if found is None or not (start := int(found["start"])):
        return None
    return range(start, max(start, int(found["end"] or 0)) + 1)


def _with_name(cited: Citation, before: str, after: str) -> Citation:
    for found in filter(None, (_NAME_BEFORE.search(before), _NAME_AFTER.match(after))):
        parts = found.groupdict()
        name = parts.get("joined") or parts["name"]
        is_compound = bool(re.search(r"_|[a-z][A-Z]", name))
        is_labelled = (parts["kind"] or parts["kind_after"]) and (parts["tick"] or is_compound)
        is_definition = bool(parts.get("joined") or parts["call"] or is_labelled)
        if (is_definition or parts["tick"] or is_compound) and not _IS_FILE.fullmatch(name):
            return replace(cited, name=name, name_is_definition=is_definition)
    return cited
