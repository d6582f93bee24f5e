"""Checks the functions and classes that a report names."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from bot.search.likely.sections import sections
from bot.search.locations import source_lines
from bot.search.symbols import outline
from bot.triage.citations.files import File, at_base
from bot.triage.citations.sentences import Sentence
from bot.triage.citations.versions import Version, Versions, line_of
from bot.workspace.git import GitError
from report_formats.model import Claim, Location

_MAX_NAMES = 20
_MAX_HOLDERS = 20
# Plain words are left alone: `open()` or `get()` may be anybody's.
_CALL = re.compile(r"(?<![\w.$])(?=[\w$]*?(?:[a-z]_|[a-z][A-Z]))([A-Za-z_$][\w$]{3,80}+)\(\)")
_QUOTED_NAME = re.compile(r"`(?=\w*?(?:[a-z]_|[a-z][A-Z]))(\w{4,80}+)`")


def check_name_in_file(file: File, versions: Versions, reporters_code: str) -> Claim | None:
    """None if the name turns out to be no claim about the file."""
    cited = file.cited
    name = cited.name.rpartition(".")[2]
    text = f"`{cited.name}` is in `{cited.label}`."
    for version in versions:
        if places := _in_file(version, file, name):
            return _found(text, file, version, places[0], versions)
    if not cited.name_is_definition or cited.sentence.denies or cited.ref:
        return None
    missing = f"`{file.path}` has no `{name}` at {versions.names}."
    for version in versions:
        if places := _definition(version, name):
            evidence = f"{missing} It is defined in `{places[0].path}`."
            return Claim(text=text, status="unverified", evidence=evidence, locations=places)
    if cited.sentence.may_be_foreign or line_of(reporters_code, name):
        return None
    if any(name in source for version in versions for source in version.sources.values()):
        return Claim(text=text, status="unverified", evidence=missing)
    try:
        if line_of(file.version.tree.past_changes(file.path), name):
            return versions.against(text, f"{missing} An earlier commit had it.", is_sure=False)
    except GitError:
        return versions.against(text, missing, is_sure=False)
    # A bare file name may be the reporter's own file, which only shares its name with ours.
    is_sure = "/" in cited.path or bool(cited.lines)
    evidence = f"{missing} Nor has any other source file."
    locations = file.version.place(file.path, 1)
    return versions.against(text, evidence, is_sure=is_sure, locations=locations)


def _in_file(version: Version, file: File, name: str) -> list[Location]:
    """The definition or the use that the cited lines touch, or failing that the first one."""
    text, cited = version.text(file.path), file.cited.lines
    if not (first := line_of(text, name)):
        return []
    defined = [s for s in outline(file.path, text) if s.name.rpartition(".")[2] == name]
    defined.sort(key=lambda symbol: not symbol.name.endswith(file.cited.name))
    if cited:
        lines = source_lines(text)
        touched = any(s.start_line <= cited[-1] and cited[0] <= s.end_line for s in defined)
        if touched or line_of("\n".join(lines[cited[0] - 1 : cited[-1]]), name):
            return version.place(file.path, cited[0], min(cited[-1], len(lines)))
    if defined:
        return version.place(file.path, defined[0].start_line, defined[0].end_line)
    return version.place(file.path, first)


def _found(text: str, file: File, version: Version, place: Location, versions: Versions) -> Claim:
    evidence = f"It is there at {version.name}."
    if file.cited.lines and file.cited.lines[0] != place.start_line:
        evidence = f"It is in the file at {version.name}, though at line {place.start_line}."
    since, moved = at_base(place, version, versions.base)
    return Claim(text=text, status="verified", evidence=evidence + since, locations=[place, *moved])


def check_loose_names(
    sentences: Iterable[Sentence], versions: Versions, reporters_code: str, done: set[str]
) -> Iterator[Claim]:
    """Names given with no file. One that is missing may be a dependency's, so none is refuted."""
    is_asserted: dict[str, bool] = {}
    for sentence in sentences:
        for name in _QUOTED_NAME.findall(sentence.text):
            is_asserted.setdefault(name, False)
        for name in _CALL.findall(sentence.text):
            is_asserted.setdefault(name, not (sentence.may_be_foreign or sentence.denies))
    for name in islice((name for name in is_asserted if name not in done), _MAX_NAMES):
        text = f"`{name}` is in the repository."
        for version in versions:
            if places := _definition(version, name):
                evidence = f"It is defined in `{places[0].path}` at {version.name}."
                yield Claim(text=text, status="verified", evidence=evidence, locations=places)
                break
        else:
            texts = (source for version in versions for source in version.sources.values())
            if is_asserted[name] and not any(name in text for text in (reporters_code, *texts)):
                evidence = f"No source file has it at {versions.names}. It may be a dependency's."
                yield versions.against(text, evidence, is_sure=False)


def _definition(version: Version, name: str) -> list[Location]:
    holders = (path for path, text in version.sources.items() if line_of(text, name))
    for path in islice(holders, _MAX_HOLDERS):
        for section in sections(path, version.sources[path]):
            if section.defines and section.name == name:
                return version.place(path, section.start_line)
    return []
