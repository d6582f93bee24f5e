"""Clues from what was run: the failing test, its control, and a bisected commit."""

from collections import Counter
from collections.abc import Iterator

from bot.search.diffs import hunks
from bot.search.likely.clues import Clue, ClueSource
from bot.search.locations import follow_lines
from bot.verify.observation import Shown
from bot.verify.signature import production_frames
from bot.workspace.git import GitError
from bot.workspace.layout import source_files
from bot.workspace.mirror import Mirror
from bot.workspace.results import CaseResult
from bot.workspace.tree import Tree

_MAX_FRAMES = 20
_RECURSION = 5  # A frame that is on the stack this often is part of a cycle.
# A commit beyond either limit is a release or a rewrite, and touches most of what any test runs.
_MAX_CHANGED_FILES = 8
_MAX_CHANGED_LINES = 300


def from_run(shown: Shown, control: CaseResult | None) -> Iterator[Clue]:
    yield from _stack(shown)
    covered = (control and control.lines) or {}
    for path, lines in (shown.cases[0].lines or {}).items():
        if lines:
            yield Clue(ClueSource.RAN, path, lines, 1, "The failing test ran this.")
        if covered and (only := lines - covered.get(path, frozenset())):
            reason = "The failing test ran this, and the control did not."
            yield Clue(ClueSource.NOT_IN_CONTROL, path, only, 0.5, reason)


def _stack(shown: Shown) -> Iterator[Clue]:
    failure = shown.failures[0]
    frames = Counter(production_frames(failure))
    cycle = [frame for frame, count in frames.items() if count >= _RECURSION]
    if cycle and "maximum" in failure.message.lower():
        # Where the stack happened to run out is chance.
        for frame in cycle[:_MAX_FRAMES]:
            yield Clue(
                ClueSource.STACK, frame.path, {frame.line}, 1, "Part of the endless recursion."
            )
        return
    stack = list(frames)[:_MAX_FRAMES]
    ranked = stack.copy()
    if failure.origin == "refusal" or (stack and failure.kind == "AssertionError"):
        # Code that raises on purpose is more often right than the callers that set it off.
        ranked.insert(2, ranked.pop(0))
    for depth, frame in enumerate(ranked):
        is_origin = frame == stack[0]
        reason = f"The `{failure.kind}` comes from here." if is_origin else "On the failing stack."
        yield Clue(ClueSource.STACK, frame.path, {frame.line}, 1.5 / (depth + 1) ** 0.5, reason)


def from_commit(mirror: Mirror, commit: str, tree: Tree, *, is_fix: bool) -> Iterator[Clue]:
    """The lines of `tree` that the commit wrote, or for a fix those that it went on to change."""
    sources = set(source_files(tree))
    touched = {
        path: {line for hunk in own for line in _or_line_above(hunk.old if is_fix else hunk.new)}
        for path, own in hunks(mirror.diff(commit)).items()
        if path in sources
    }
    size = sum(map(len, touched.values()))
    if not touched or len(touched) > _MAX_CHANGED_FILES or size > _MAX_CHANGED_LINES:
        return
    try:
        then = mirror.tree(f"{commit}^" if is_fix else commit).read_many(touched)
    except GitError:
        return  # The history begins at the fix, as a shallow clone's may.
    reason = f"Changed by {commit[:7]}, which {'fixed' if is_fix else 'introduced'} the bug."
    for path, text in tree.read_many(then).items():
        moved = follow_lines(then[path], text)
        if lines := {moved[line] for line in touched[path] if line in moved}:
            yield Clue(ClueSource.BISECTION, path, lines, 2 / len(touched) ** 0.5, reason)


def _or_line_above(lines: range) -> range:
    """A pure insertion or removal has no lines on one side. The line above the gap stands in."""
    return lines or range(max(lines.start, 1), max(lines.start, 1) + 1)
