"""Runs a candidate in two clean checkouts of the base and records what happened."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bot.support.files import is_plain_path
from bot.verify.candidate import Candidate
from bot.verify.evidence import Trial
from bot.verify.failures import run_tests
from bot.verify.installations import Installations
from bot.verify.observation import Absent, Shown, observe
from bot.workspace.application.suite import is_browser_test
from bot.workspace.bench import Bench
from bot.workspace.languages.protocol import InstallError, TestRequest
from bot.workspace.results import TestRun
from bot.workspace.tree import Tree

_REPEATS = 10  # In each checkout, for an intermittent failure.
# While none has failed. A bug that shows in one run of four slips through ten runs too often.
_MAX_REPEATS = 40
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


def run_once(
    bench: Bench,
    candidate: Candidate,
    over: Mapping[str, str] | None = None,
    *,
    traced: bool = False,
) -> TestRun:
    """`over` is put over the checkout's own files."""
    files = {**candidate.files, **(over or {})}
    return run_tests(bench, TestRequest(candidate.path, files, candidate.only, needs_trace=traced))


def run_at(
    bench: Bench,
    candidate: Candidate,
    over: Mapping[str, str] | None = None,
    *,
    traced: bool = False,
) -> tuple[TestRun, ...]:
    """The runs for one `Trial`: none if the install fails, several if the bug is intermittent."""
    try:
        runs = [run_once(bench, candidate, over, traced=traced)]
    except InstallError:
        return ()
    while candidate.intermittent and _needs_more(runs):
        runs.append(run_once(bench, candidate, over))
    return tuple(runs)


def verify(installed: Installations, candidate: Candidate) -> tuple[Candidate, tuple[Trial, ...]]:
    """Return the trials, and the candidate, marked intermittent if the checkouts disagreed."""

    def trial(name: str, *, traced: bool = False) -> Trial:
        runs, control = run_at(bench, candidate, traced=traced), None
        if candidate.control_file and _has_failure(runs):
            files = {**candidate.files, **candidate.control_file}
            control = run_tests(bench, TestRequest(next(iter(candidate.control_file)), files))
        return Trial(name, bench.tree.commit, runs, control)

    bench = installed.base.for_path(candidate.path)
    _ = bench.installation  # If that fails, nothing can be said.
    is_in_browser = is_browser_test(candidate.path, candidate.files.get(candidate.path, ""))
    second = installed.pool.submit(trial, "second checkout")
    trials = (trial("first checkout", traced=is_in_browser), second.result())
    disagree = any(
        {type(observe(candidate, check, one.runs)) for one in trials} == {Shown, Absent}
        for check in candidate.checks
    )
    if disagree and not candidate.intermittent:
        return verify(installed, replace(candidate, intermittent=True))
    return candidate, trials


def _needs_more(runs: Sequence[TestRun]) -> bool:
    if runs[-1].problem or sum(run.seconds for run in runs) > _REPEAT_SECONDS:
        return False
    return len(runs) < (_REPEATS if _has_failure(runs) else _MAX_REPEATS)


def _has_failure(runs: Sequence[TestRun]) -> bool:
    return any(case.failure for run in runs for case in run.cases)
