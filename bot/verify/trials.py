"""Runs a candidate in two clean checkouts of the base and records what happened."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from bot.support.files import is_plain_path
from bot.verify.benches import Benches
from bot.verify.candidate import Candidate
from bot.verify.evidence import Trial
from bot.verify.observation import Absent, Shown, observe
from bot.workspace.bench import Bench
from bot.workspace.languages.protocol import InstallError, TestRequest
from bot.workspace.results import TestRun
from bot.workspace.tree import Tree

_REPEATS = 10  # In each checkout, for an intermittent failure.
_REPEAT_SECONDS = 240


def misplaced(path: str, tree: Tree) -> str | None:
    """Why `path` can't be a new file of the repository, if it can't."""
    if not is_plain_path(path) or path.startswith("-"):
        return f"`{path}` is not a plain path inside the repository"
    if path in tree or path in tree.folders:
        return f"`{path}` already exists"
    parents = (path[:index] for index, letter in enumerate(path) if letter == "/")
    if blocker := next((parent for parent in parents if parent in tree), None):
        return f"`{blocker}` is not a folder"
    return None


def run_once(bench: Bench, candidate: Candidate, over: Mapping[str, str] | None = None) -> TestRun:
    """`over` is put over the checkout's own files."""
    files = {**candidate.files, **(over or {})}
    return bench.run_tests(TestRequest(candidate.path, files, candidate.only))


def run_at(
    install: Callable[[], Bench], candidate: Candidate, over: Mapping[str, str] | None = None
) -> tuple[TestRun, ...]:
    """The runs for one `Trial`: none if the install fails, several if the bug is intermittent."""
    try:
        bench = install()
    except InstallError:
        return ()
    runs = [run_once(bench, candidate, over)]
    while candidate.intermittent and len(runs) < _REPEATS and not runs[-1].problem:
        if sum(run.seconds for run in runs) > _REPEAT_SECONDS:
            break
        runs.append(run_once(bench, candidate, over))
    return tuple(runs)


def verify(benches: Benches, candidate: Candidate) -> tuple[Candidate, tuple[Trial, ...]]:
    """Return the trials, and the candidate, marked intermittent if the checkouts disagreed."""
    commit = benches.space.base.commit
    second = benches.pool.submit(run_at, benches.second, candidate)
    trials = (
        Trial("first checkout", commit, run_at(lambda: benches.first, candidate)),
        Trial("second checkout", commit, second.result()),
    )
    disagree = any(
        {type(observe(candidate, check, trial.runs)) for trial in trials} == {Shown, Absent}
        for check in candidate.checks
    )
    if disagree and not candidate.intermittent:
        return verify(benches, replace(candidate, intermittent=True))
    return candidate, trials
