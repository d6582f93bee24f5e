"""Runs tests in an installed checkout, with as much of the project's configuration as works."""

import posixpath
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from bot.workspace.checkout import Checkout, Scratch, inside
from bot.workspace.languages.commands import FORGED, finished, from_root, run_built, source_of
from bot.workspace.languages.forgery import RecordKey
from bot.workspace.languages.protocol import Recorder, TestRequest
from bot.workspace.languages.python import placement
from bot.workspace.languages.python.folders import start_folder
from bot.workspace.languages.python.runners import (
    PYTEST_FILES,
    Start,
    arguments,
    for_one_file,
    is_unittest_style,
    variants,
)
from bot.workspace.languages.python.survey import Survey
from bot.workspace.languages.records import read_records
from bot.workspace.results import TestRun
from bot.workspace.sandbox.protocol import Completed
from bot.workspace.tree import Tree

_SHORT_OUTPUT = {"PYTEST_ADDOPTS": "--tb=short --color=no -q"}
_PYTEST_TRIAL = "def test_trial():\n    pass\n"
_UNITTEST_TRIAL = """import unittest
class TestTrial(unittest.TestCase):
    def test_trial(self):
        pass
"""


def recorder(tree: Tree, request: TestRequest, runner: str) -> Recorder:
    """Any runner but unittest and Django's is taken for pytest."""
    is_unittest = runner in ("unittest", "django")
    env = {"VERDICT_RECORD_UNITTEST": "1"} if is_unittest else {"PYTEST_PLUGINS": "verdict_pytest"}
    env |= {"UV_NO_SYNC": "1"}  # A test command's `uv run` has no network to sync with.
    env |= {} if request.needs_lines else {"VERDICT_NO_LINES": "1"}
    return Recorder(lambda text: read_records(text, tree, request), env)


@dataclass(frozen=True)
class Suite:
    checkout: Checkout
    runner: str  # The project's own.
    survey: Survey
    _hopeless: set[tuple[str, str]] = field(default_factory=set)  # Runners, and folders.

    def run(self, request: TestRequest) -> TestRun:
        source = source_of(self.checkout.tree, request)
        name = self.runner if is_unittest_style(source) else "pytest"
        folder = str(PurePosixPath(request.path).parent)
        first = variants(name, copied=self.survey.copied)[0]
        # An existing test is likely to need the project's fixtures, so it is always offered them.
        is_new = request.path not in self.checkout.tree
        if is_new:
            first = self._known(name, folder) or first
        run, clean = self._run(name, first, request)
        if is_new and not all(_is_written_in(source, case.name) for case in run.cases):
            clean = False
        # Most folders need no trial, so it waits until a run leaves room for doubt.
        if not clean and (working := self.working(name, folder)) and working != first:
            other, clean = self._run(name, working, request)
            run = other if is_new or clean else run  # The first says why it needs more.
        return run

    def working(self, name: str, folder: str) -> Start | None:
        """The first way to start the runner with which an empty test passes, and nothing else."""
        if not self._known(name, folder) and (name, folder) not in self._hopeless:
            path = placement.unused_path(self.checkout.tree, folder, "trial")
            text = _PYTEST_TRIAL if name == "pytest" else _UNITTEST_TRIAL
            if self.survey.copied and not self.survey.import_error:
                text += "".join(f"import {module}\n" for module in self.survey.modules[:1])
            request = TestRequest(path, {path: text})
            starts = variants(name, copied=self.survey.copied)
            if found := next((s for s in starts if self._passes(name, s, request)), None):
                self.checkout.learnt(f"{name} {folder}").write_text(" ".join(found))
            else:
                self._hopeless.add((name, folder))
        return self._known(name, folder)

    def _known(self, name: str, folder: str) -> Start | None:
        with suppress(OSError):
            start = tuple(self.checkout.learnt(f"{name} {folder}").read_text().split())
            return start if start in variants(name, copied=self.survey.copied) else None
        return None

    def _settings(self, folder: str) -> str:
        places = {"", self.checkout.root, folder}
        paths = (posixpath.join(place, name) for place in places for name in PYTEST_FILES)
        return "\n".join(self.checkout.tree.read_many(paths).values())

    def _passes(self, name: str, start: Start, request: TestRequest) -> bool:
        with suppress(OSError):  # The folder is a link.
            run, clean = self._run(name, start, request)
            return clean and [case.outcome for case in run.cases] == ["passed"]
        return False

    def _run(self, name: str, start: Start, request: TestRequest) -> tuple[TestRun, bool]:
        """Also tells whether the tests alone explain the runner's exit status."""
        tree = self.checkout.tree
        folder = start_folder(tree, self.checkout.root, request.path)
        path = posixpath.relpath(request.path, folder or ".")
        alone = for_one_file(start, self._settings(folder), self.survey.dependencies)
        argv = (*start, *alone, *arguments(name, path, source_of(tree, request), request.only))
        command, recording = from_root(folder, argv), recorder(tree, request, name)

        ended: list[Completed] = []  # Stays empty if a build fails.

        def run_in(scratch: Scratch) -> TestRun:
            env, key = {**recording.env, **_SHORT_OUTPUT}, RecordKey.offered(scratch, request)
            done = scratch.run(
                argv, env=env, cwd=inside(folder), seconds=request.seconds, mounts=[key.mount]
            )
            ended.append(done)
            return finished(command, done, key.check(done).read(recording.read))

        run = run_built(self.checkout, request, command, run_in)
        outcomes = {case.outcome for case in run.cases}
        if not ended or ended[0].exceeded or run.problem == FORGED:
            return run, True
        return run, not run.problem and (
            "failed" in outcomes or (ended[0].ok and "passed" in outcomes)
        )


def _is_written_in(source: str, name: str) -> bool:
    """False for a test that the configuration adds, or renames with parameters of its own."""
    function, _, parameters = name.partition("[")
    return function in source and (not parameters or "param" in source)
