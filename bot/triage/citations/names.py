"""Checks the functions and classes that a report names."""

from itertools import islice

from bot.search.likely.sections import sections
from bot.search.locations import source_lines
from bot.search.symbols import outline
from bot.triage.citations.files import CitedFile, at_base
from bot.triage.citations.versions import CodeVersion, CodeVersions, line_of
from bot.workspace.git import GitError
from report_formats.model import Claim, Location

_MAX_HOLDERS = 20


def check_name_in_file(
    file: CitedFile, versions: CodeVersions, reporters_code: str
) -> Claim | None:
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


def _in_file(version: CodeVersion, file: CitedFile, name: str) -> list[Location]:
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


def _found(
    text: str, file: CitedFile, version: CodeVersion, place: Location, versions: CodeVersions
) -> Claim:
    evidence = f"It is there at {version.name}."
    if file.cited.lines and file.cited.lines[0] != place.start_line:
        evidence = f"It is in the file at {version.name}, though at line {place.start_line}."
    since, moved = at_base(place, version, versions.base)
    return Claim(text=text, status="verified", evidence=evidence + since, locations=[place, *moved])


def _definition(version: CodeVersion, name: str) -> list[Location]:
    holders = (path for path, text in version.sources.items() if line_of(text, name))
    for path in islice(holders, _MAX_HOLDERS):
        for section in sections(path, version.sources[path]):
            if section.defines and section.name == name:
                return version.place(path, section.start_line)
    return []
