"""Runs tests in an installed checkout, with as much of the project's configuration as works."""

from dataclasses import replace
from pathlib import PurePosixPath

from bot.workspace.checkout import OUT, Checkout
from bot.workspace.languages.protocol import TestRequest, limit_problem
from bot.workspace.languages.python import placement
from bot.workspace.languages.python.records import read_records
from bot.workspace.languages.python.runners import Runner, is_unittest_style, variants
from bot.workspace.languages.python.survey import Survey
from bot.workspace.results import TestRun

_PYTEST_ENV = {"PYTEST_PLUGINS": "verdict_pytest", "PYTEST_ADDOPTS": "--tb=short --color=no -q"}
_UNITTEST_ENV = {"VERDICT_RECORD_UNITTEST": "1"}
_PYTEST_TRIAL = "def test_trial():\n    pass\n"
_UNITTEST_TRIAL = """import unittest
class TestTrial(unittest.TestCase):
    def test_trial(self):
        pass
"""


class Suite:
    def __init__(self, checkout: Checkout, runner: str, survey: Survey) -> None:
        self._checkout = checkout
        self._runner = runner
        self._survey = survey
        self._tried: dict[tuple[str, str], Runner | None] = {}

    def works_in(self, folder: str) -> bool:
        """Whether a new test in that folder would run."""
        return self._working(self._runner, folder) is not None

    def forget_trials(self) -> None:
        self._tried.clear()

    def run(self, request: TestRequest) -> TestRun:
        source = self._source(request)
        name = self._runner if is_unittest_style(source) else "pytest"
        folder = str(PurePosixPath(request.path).parent)
        first = variants(name, copied=self._survey.copied)[0]
        # An existing test is likely to need the project's fixtures, so it is always offered them.
        is_new = request.path not in self._checkout.tree
        if is_new:
            first = self._tried.get((name, folder)) or first
        run, clean = self._run(first, request)
        if is_new and not all(_is_written_in(source, case.name) for case in run.cases):
            clean = False
        # Most folders need no trial, so it waits until a run leaves room for doubt.
        if not clean and (working := self._working(name, folder)) and working != first:
            run, _ = self._run(working, request)
        return run

    def _working(self, name: str, folder: str) -> Runner | None:
        """The first way to start the runner with which an empty test passes, and nothing else."""
        if (name, folder) not in self._tried:
            path = placement.unused_path(self._checkout.tree, folder, "trial")
            text = _PYTEST_TRIAL if name == "pytest" else _UNITTEST_TRIAL
            if self._survey.copied and not self._survey.import_error:
                text += "".join(f"import {module}\n" for module in self._survey.modules[:1])
            request = TestRequest(path, {path: text})
            runners = variants(name, copied=self._survey.copied)
            working = (runner for runner in runners if self._passes(runner, request))
            self._tried[name, folder] = next(working, None)
        return self._tried[name, folder]

    def _passes(self, runner: Runner, request: TestRequest) -> bool:
        try:
            run, clean = self._run(runner, request)
        except OSError:  # The folder is a link.
            return False
        return clean and [case.outcome for case in run.cases] == ["passed"]

    def _run(self, runner: Runner, request: TestRequest) -> tuple[TestRun, bool]:
        """Also tells whether the tests alone explain the runner's exit status."""
        checkout = self._checkout
        command = runner.command(request.path, self._source(request), request.only)
        env = _PYTEST_ENV if runner.name == "pytest" else _UNITTEST_ENV
        env = env | ({} if request.needs_lines else {"VERDICT_NO_LINES": "1"})
        with checkout.scratch(request.files) as scratch:
            done = scratch.run(command, env=env, seconds=request.seconds)
            added = frozenset(path for path in request.files if path not in checkout.tree)
            cases, problem = read_records(scratch.read(f"{OUT}/records.jsonl") or "", added)
            if not request.needs_lines:
                cases = tuple(replace(case, lines=None) for case in cases)
            problem = limit_problem(done) or problem or (None if cases else "no test ran")
            run = TestRun(command, cases, done.output, done.seconds, problem, scratch.changed())
        outcomes = {case.outcome for case in cases}
        explained = "failed" in outcomes or (done.ok and "passed" in outcomes)
        return run, bool(done.exceeded) or (explained and not problem)

    def _source(self, request: TestRequest) -> str:
        return request.files.get(request.path) or self._checkout.tree.read(request.path) or ""


def _is_written_in(source: str, name: str) -> bool:
    """False for a test that the configuration adds, or renames with parameters of its own."""
    function, _, parameters = name.partition("[")
    return function in source and (not parameters or "param" in source)
