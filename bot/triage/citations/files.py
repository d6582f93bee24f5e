"""Checks cited files and line ranges."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from bot.search.locations import follow_lines, source_lines
from bot.triage.citations.cited import Citation, span
from bot.triage.citations.versions import CodeVersion, CodeVersions, line_of
from bot.workspace.git import GitError
from bot.workspace.layout import is_production, source_files
from report_formats.model import Claim, Location

_MAX_NAMESAKES = 20
_NOT_COMMITTED = re.compile(
    r"(^|/)(node_modules|site-packages|dist-packages|\.?venv|dist|build|out|target|\.\.+)/"
)
# Any project has folders like these, the reporter's too.
_COMMON_FOLDERS = re.compile(
    r"((src|lib|app|apps|api|bin|cmd|pkg|core|common|config|components|pages|routes|server|client"
    r"|models|views|scripts|utils?|helpers|services|internal|backend|frontend|packages)(/|$))*"
)
_BLAME = re.compile(r"\b(?:root cause|caused?|culprit|bug is|defined|implemented)\b", re.IGNORECASE)


@dataclass(frozen=True)
class CitedFile:
    """A citation, and the one file that it means."""

    cited: Citation
    version: CodeVersion
    path: str

    @property
    def text(self) -> str:
        return self.version.text(self.path)


class CitedFiles:
    def __init__(
        self, versions: CodeVersions, cited: Sequence[Citation], reporters_code: str
    ) -> None:
        self._versions = versions
        self._reporters_code = reporters_code
        # A report gives a path in full once, and its last part from then on.
        matches = (version.ending_in(one.path) for one in cited for version in versions)
        self._settled = {paths[0] for paths in matches if len(paths) == 1}

    def find(self, cited: Citation) -> CitedFile | None:
        for version in self._versions:
            paths = self._narrow(cited, version, version.ending_in(cited.path))
            if paths:
                return CitedFile(cited, version, paths[0]) if len(paths) == 1 else None
        return None

    def _narrow(self, cited: Citation, version: CodeVersion, paths: list[str]) -> list[str]:
        name = cited.name.rpartition(".")[2]
        first = cited.lines[0] if cited.lines else 0
        for fits in (
            self._settled.__contains__,
            is_production,
            lambda path: name and line_of(version.text(path), name),
            lambda path: first and len(source_lines(version.text(path))) >= first,
        ):
            if 1 < len(paths) <= _MAX_NAMESAKES:
                paths = [path for path in paths if fits(path)] or paths
        return paths

    def not_found(self, cited: Citation) -> Claim | None:
        """The row for a citation that fits no file, or several. None if it is not about ours."""
        if cited.ref or not cited.is_source or _NOT_COMMITTED.search(cited.path):
            return None
        text, versions = f"`{cited.path}` is in the repository.", self._versions
        name = cited.path.rpartition("/")[2]
        # Nobody gives line numbers in a file that they only propose.
        is_foreign = (
            cited.sentence.may_be_reporters if cited.lines else cited.sentence.may_be_foreign
        )
        is_foreign |= name in self._reporters_code
        is_precise = bool(cited.lines or cited.name_is_definition)
        in_our_folder = self._in_our_folder(cited)
        if not (is_precise or (in_our_folder and not is_foreign and not cited.sentence.denies)):
            return None
        if several := _listed({path for v in versions for path in v.ending_in(cited.path)}):
            return _unverified(text, f"It could mean any of {several}.")
        if is_foreign and not in_our_folder:
            return None
        missing = f"There is no such file at {versions.names}."
        namesakes = {path for version in versions for path in version.ending_in(name)}
        if namesakes:
            return _unverified(text, f"{missing} Files of that name: {_listed(namesakes)}.")
        if not in_our_folder:
            evidence = f"{missing} It may be the reporter's own, or a dependency's."
            return versions.against(text, evidence, is_sure=False)
        if self._removed and any(f"/{path}".endswith(f"/{name}") for path in self._removed):
            return _unverified(text, f"{missing} An earlier commit had a file of that name.")
        is_sure = not is_foreign and self._removed is not None and not self._may_be_built(cited)
        return versions.against(text, missing, is_sure=is_sure)

    def _in_our_folder(self, cited: Citation) -> bool:
        folder, _, name = cited.path.rpartition("/")
        if not folder or not is_production(cited.path):
            return False
        holders = self._source_folders[name.rpartition(".")[2]]
        ours = {holder for holder in holders if f"/{holder}".endswith(f"/{folder}")}
        is_cited_too = any(path.rpartition("/")[0] in ours for path in self._settled)
        if _COMMON_FOLDERS.fullmatch(folder):
            blames = _BLAME.search(f"{cited.sentence.heading} {cited.sentence.words}")
            return is_cited_too or bool(folder in ours and cited.lines and blames)
        return is_cited_too or bool(ours if "/" in folder else ours & {folder, f"src/{folder}"})

    @cached_property
    def _source_folders(self) -> Mapping[str, set[str]]:
        """A suffix, to the folders that hold production code with it."""
        folders = defaultdict(set)
        for version in self._versions:
            for path in source_files(version.tree):
                folders[path.rpartition(".")[2]].add(path.rpartition("/")[0])
        return folders

    def _may_be_built(self, cited: Citation) -> bool:
        """Whether a build may write it: `a.js` from `a.ts`, or one that git is told to ignore."""
        stem = cited.path.rpartition("/")[2].partition(".")[0]
        base = self._versions.base
        has_source = any(f"/{stem}." in path for path in base.tree.paths)
        return has_source or bool(line_of(base.text(".gitignore"), stem))

    @cached_property
    def _removed(self) -> set[str] | None:
        """None if the history is too long to read."""
        try:
            return self._versions.base.tree.removed_paths()
        except GitError:
            return None


def check_lines(file: CitedFile, lines: range, versions: CodeVersions) -> Claim:
    """That the file has the cited lines."""
    cited, version = file.cited, file.version
    text = f"`{cited.label}` is in the repository."
    for holder in versions:
        length = len(source_lines(holder.text(file.path)))
        if places := holder.place(file.path, lines[0], min(lines[-1], length)):
            inside = f", in `{places[0].symbol}`" if places[0].symbol else ""
            evidence = f"The lines exist at {holder.name}{inside}."
            if versions.is_elsewhere:
                return versions.against(text, evidence, is_sure=False, locations=places)
            since, moved = at_base(places[0], holder, versions.base)
            return Claim(
                text=text, status="verified", evidence=evidence + since, locations=places + moved
            )
    length = len(source_lines(file.text))
    evidence = f"`{file.path}` ends at line {length} at {version.name}."
    is_sure = versions.is_exact and not cited.sentence.may_be_reporters and "/" in cited.path
    last_line = version.place(file.path, length)
    return versions.against(text, evidence, is_sure=is_sure, locations=last_line)


def at_base(place: Location, version: CodeVersion, base: CodeVersion) -> tuple[str, list[Location]]:
    """What has become of lines of the reporter's version: a sentence to append, and the place."""
    if version is base:
        return "", []
    paths = base.ending_in(place.path) or base.ending_in(place.path.rpartition("/")[2])
    if len(paths) != 1:
        return " The base has no file at that path.", []
    moved = follow_lines(version.text(place.path), base.text(paths[0]))
    cited = range(place.start_line, place.end_line + 1)
    kept = [moved[line] for line in cited if line in moved]
    if not kept:
        return " At the base the file no longer has that code.", []
    now = range(kept[0], kept[-1] + 1)
    if len(kept) != len(cited) or len(now) != len(cited):
        sentence = f" At the base that code has changed, and is at `{paths[0]}:{span(now)}`."
    elif now != cited or paths[0] != place.path:
        sentence = f" At the base that code has moved to `{paths[0]}:{span(now)}`."
    else:
        sentence = " The base has the same."
    return sentence, base.place(paths[0], now[0], now[-1])


def _unverified(text: str, evidence: str) -> Claim:
    return Claim(text=text, status="unverified", evidence=evidence)


def _listed(paths: Collection[str]) -> str:
    shown = ", ".join(f"`{path}`" for path in sorted(paths)[:3])
    return shown + (f" and {len(paths) - 3} more" if len(paths) > 3 else "")
