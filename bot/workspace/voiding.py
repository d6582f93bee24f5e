"""Tells whether a run depended on something that its installation lacks."""

import posixpath
import re

from bot.workspace.checkout import Checkout
from bot.workspace.gaps import Gap, gaps_of
from bot.workspace.languages.protocol import TestRequest
from bot.workspace.layout import source_files
from bot.workspace.results import TestRun
from bot.workspace.services.providing import SERVER_FAILURE
from bot.workspace.tree import Tree

_PACKAGE_FILES = ("__init__", "index", "mod")


def problem_of(checkout: Checkout, request: TestRequest, run: TestRun) -> str | None:
    """The run's `problem`, with what it lacked. A doubt counts against the run."""
    if failed := SERVER_FAILURE.search(run.output):
        return failed[1]
    failures = [case.failure for case in run.cases if case.failure]
    said = "\n".join([run.output, *(failure.headline for failure in failures)])
    for gap in gaps_of(checkout):
        shows = (failures or run.problem) and re.search(gap.in_output, said)
        if shows or (gap.in_source and _is_named_by_what_ran(gap, checkout.tree, request, run)):
            need = f"it seems to need {gap.what}, which is missing here"
            return f"{run.problem}; {need}" if run.problem else need
    return run.problem


def _is_named_by_what_ran(gap: Gap, tree: Tree, request: TestRequest, run: TestRun) -> bool:
    """In a file that ran, or in a module that one of those names, which may hold a constant."""
    ran = {request.path}
    for case in run.cases:
        ran |= {
            *(case.lines or ()),
            *(f.path for f in (case.failure.frames if case.failure else ())),
        }
    texts = {**tree.read_many(ran), **request.files}
    source = "\n".join(texts.values())
    words = set(re.findall(r"[\w-]+", source))
    named = (path for path in source_files(tree) if _module(path) in words)
    return any(re.search(gap.in_source, t) for t in (source, *tree.read_many(named).values()))


def _module(path: str) -> str:
    folder, name = posixpath.split(path)
    stem = name.partition(".")[0]
    return posixpath.basename(folder) if stem in _PACKAGE_FILES else stem
