"""Tells whether a run depended on something that its installation lacks."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Set

from bot.workspace.checkout import Checkout
from bot.workspace.gaps import Gap, gaps_of
from bot.workspace.languages.protocol import TestRequest
from bot.workspace.layout import source_files
from bot.workspace.results import TestRun
from bot.workspace.services.providing import SERVER_FAILURE
from bot.workspace.tree import Tree

_DEFINITION = re.compile(r"(?:(?:export|default|async|pub) )*(?:def|function|func|fn)\b")
_NAMES_A_FILE = re.compile(r"""(?m)^\s*(?:from|import|use)\b.*|"[^"\n]*"|'[^'\n]*'|`[^`\n]*`""")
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
    """In a string or an import: of the test, on a line that ran, or outside any function."""
    ran: defaultdict[str, set[int]] = defaultdict(set)
    for case in run.cases:
        for path, lines in (case.lines or {}).items():
            ran[path] |= lines
        for frame in case.failure.frames if case.failure else ():
            ran[frame.path].add(frame.line)
    is_known = all(case.lines is not None for case in run.cases)
    texts = tree.read_many(ran)
    live = [*request.files.values(), tree.read(request.path) or ""]
    live += (_live(text, ran[path]) if is_known else text for path, text in texts.items())
    # A module that is only named may hold a constant.
    words = set(re.findall(r"[\w-]+", "\n".join(live)))
    named = tree.read_many(path for path in source_files(tree) if _module(path) in words)
    live += (_live(text, set()) for text in named.values())
    return bool(re.search(gap.in_source, "\n".join(_NAMES_A_FILE.findall("\n".join(live)))))


def _live(text: str, ran: Set[int]) -> str:
    kept = []
    opened_at: int | None = None  # The indentation of the function that the line is in.
    for number, line in enumerate(text.split("\n"), start=1):
        indent = len(line) - len(line.lstrip())
        if line.strip()[:1].isalpha() and (opened_at is None or indent <= opened_at):
            opened_at = indent if _DEFINITION.match(line.lstrip()) else None
        if number in ran or opened_at is None:
            kept.append(line)
    return "\n".join(kept)


def _module(path: str) -> str:
    folder, name = posixpath.split(path)
    stem = name.partition(".")[0]
    return posixpath.basename(folder) if stem in _PACKAGE_FILES else stem
