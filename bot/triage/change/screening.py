"""Which files of a change are left out, and what its result must then say."""

import posixpath
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping

from bot.triage.change.manifests import is_idle_edit
from bot.verify.candidate import Candidate
from bot.workspace import layout
from bot.workspace.bench import Bench
from bot.workspace.languages.registry import registered
from bot.workspace.patching import Omission, Overlay
from bot.workspace.results import TestRun
from bot.workspace.tree import Tree, folders_from

_RECORDERS = re.compile(r"(^|/)(\.verdict-|verdict_)[^/]*$|^\.github/verdict\.yml$")
_PROSE = re.compile(
    r"\.(md|rst|adoc)$|(^|/)(CHANGE|HISTORY|NEWS|README|AUTHORS|LICEN[CS]E)[\w-]*(\.txt)?$"
)
_MOST_NAMED = 5
_WHY = {
    Omission.INSTALL: "Changes to dependencies and other install settings were not installed",
    Omission.RUNNER: "Left out, since it could change how the test is run or recorded",
    Omission.TEST: "Changes to tests and their helpers were left out",
    Omission.CONFLICT: "Left out, since it conflicts with the base",
    Omission.BINARY: "Left out, since the diff lacks a binary file's content",
    Omission.LINK: "Changes to symbolic links and submodules were left out",
}


def screen(bench: Bench, candidate: Candidate, path: str) -> Omission | None:
    """Why a change may not touch `path`, if it may not."""
    stored = [candidate.path, *candidate.files, *candidate.control_file]
    is_in_the_way = any(path in folders_from(each) or each in folders_from(path) for each in stored)
    if is_in_the_way or layout.is_test(path):
        return Omission.TEST
    if any(language.inputs.search(path) for language in registered()):
        return Omission.INSTALL
    named = re.findall(r"[\w./-]+", bench.root.commands.test or "")
    is_started = path in (posixpath.normpath(posixpath.join(bench.root.folder, it)) for it in named)
    is_runners = any(re.search(language.runner_files, path) for language in registered())
    is_recorders = _RECORDERS.search(path) or _shadows_a_module(bench, candidate.path, path)
    return Omission.RUNNER if is_started or is_runners or is_recorders else None


def _shadows_a_module(bench: Bench, test: str, path: str) -> bool:
    """Whether Python would import a new file in place of a standard or an installed module."""
    tree, root = bench.tree, bench.root.folder
    if path in tree or not path.endswith((".py", ".so")):
        return False
    installed = (name.replace("-", "_") for name in bench.project.dependencies)
    taken = {*sys.stdlib_module_names, *installed, "_pytest"}
    searched = {*folders_from(posixpath.dirname(test)), root, posixpath.join(root, "src")}
    return any(
        folder in searched
        and posixpath.join(folder, "__init__.py") not in tree
        and name.partition(".")[0] in taken
        for folder, name in (posixpath.split(it) for it in folders_from(path))
        if posixpath.join(folder, name) not in tree.folders
    )


def is_code(path: str) -> bool:
    suffixes = (*layout.OTHER_SUFFIXES, *(it for each in registered() for it in each.suffixes))
    return layout.is_production(path) and path.endswith(suffixes)


def may_hold_the_fix(tree: Tree, overlay: Overlay, idle: Iterable[str]) -> list[str]:
    """Of the changed files that may have had no effect, those on which the product may depend."""
    product = [path for path in idle if _is_product(path)]
    if not any(_is_product(path) and path not in product for path in overlay.texts):
        return product  # The change has nothing else, so whatever it is meant to do is in these.
    texts = {**overlay.manifests, **overlay.texts}
    return [
        path
        for path in product
        if not ((new := texts.get(path)) and is_idle_edit(path, tree.read(path) or "", new))
    ]


def left_out(bench: Bench, overlay: Overlay, omitted: Mapping[str, Omission]) -> list[str]:
    """A runner's files count only if the product is built with them, or they are all the change."""
    has_more = any(map(_is_product, overlay.texts))
    return [
        path
        for path, why in omitted.items()
        if why is not Omission.RUNNER
        or (path in bench.tree and (path in bench.checkout.build_reads or not has_more))
    ]


def raising_helpers(
    candidate: Candidate, run: TestRun | None, omitted: Mapping[str, Omission]
) -> list[str]:
    """The left-out files in which a failure of the run began. A fix may have to mend those too."""
    failures = [case.failure for case in run.cases if case.failure] if run else []
    innermost = {frame.path for failure in failures for frame in failure.frames[-1:]}
    return [path for path in omitted if path in innermost and path != candidate.path]


def _is_product(path: str) -> bool:
    return layout.is_production(path) and not _PROSE.search(path)


def notes(omitted: Mapping[str, Omission]) -> Iterator[str]:
    for reason, lead in _WHY.items():
        if paths := [path for path, why in omitted.items() if why is reason]:
            yield f"{lead}: {named(paths)}."


def named(items: Collection[str]) -> str:
    first = ", ".join(f"`{item}`" for item in list(items)[:_MOST_NAMED])
    return first + (f" and {len(items) - _MOST_NAMED} more" if len(items) > _MOST_NAMED else "")
