"""Installs and tests a project with the commands of its `verdict.yml`.

Those commands, and the paths that go with them, start from the project's own folder.
"""

import posixpath
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace

from bot.config.options import ToolchainConfig
from bot.workspace import layout
from bot.workspace.checkout import Checkout, Scratch, inside
from bot.workspace.languages import commands
from bot.workspace.languages.coverage import read_lines
from bot.workspace.languages.custom.junit import read_cases
from bot.workspace.languages.forgery import DOUBTS, CheckedRecords, RecordKey
from bot.workspace.languages.paths import Locator
from bot.workspace.languages.protocol import (
    Features,
    LanguageToolchain,
    MissingRuntimeError,
    Project,
    Recorded,
    Recorder,
    TestRequest,
    Wanted,
)
from bot.workspace.languages.registry import registered
from bot.workspace.results import CaseResult, TestRun
from bot.workspace.tree import Tree

_MOST_SINGLE_RUNS = 8


class CustomToolchain:
    def __init__(
        self,
        tree: Tree,
        folder: str,
        config: ToolchainConfig,
        installer: LanguageToolchain | None = None,
        *,
        is_own: bool = False,
    ) -> None:
        """`is_own`: the `installer`'s language is the project's, not just that of its tools."""
        self._tree = tree
        self._folder = folder
        self._config = config
        self._installer = installer
        self._own = installer if is_own else None

    def declared(self) -> Project:
        return self._own.declared() if self._own else Project("other", "", "custom")

    def optional_features(self) -> Features:
        return self._own.optional_features() if self._own else {}

    def install(self, checkout: Checkout, wanted: Wanted) -> Project:
        for language in registered():
            with suppress(MissingRuntimeError):  # Most projects need no other language's tools.
                if language.lend_tools:
                    language.lend_tools(checkout)
        if self._installer:
            try:
                project = self._installer.install(checkout, wanted)
            except MissingRuntimeError:
                if not self._config.install:  # An install command may bring its own runtime.
                    raise
                self._installer = self._own = None
            else:
                foreign = replace(project, language="other", runner="custom", runner_version="")
                return project if self._own else foreign
        install, build = self._config.install, self._config.build
        if install:
            commands.run_configured(checkout, "install", install)
        if build:
            commands.run_configured(checkout, "build", build)
        return Project(
            language="other",
            runtime="The worker's tools",
            runner="custom",
            setup=tuple(script for script in (install, build) if script),
        )

    def attach(self, checkout: Checkout, project: Project) -> None:
        if project.language == "other":
            self._own = None
        elif self._own:
            self._own.attach(checkout, project)

    def warm_up(self, checkout: Checkout) -> None:
        """Nothing is known of this runner's caches."""

    def place_test(self, stem: str, near: str | None) -> str:
        if self._own and not self._config.new_test:
            return self._own.place_test(stem, near)
        own = self._tree.below(self._folder)
        sources, near = layout.source_files(own), near and self._within(near)
        if not near or near.startswith("../"):
            near = min(sources, key=lambda path: path.count("/"), default="")
        pattern = self._config.new_test or self._usual_pattern(own, near)
        pattern = pattern.replace("{folder}", posixpath.dirname(near) or ".")
        names = commands.numbered(stem, "_")
        paths = (posixpath.normpath(pattern.replace("{name}", name)) for name in names)
        return posixpath.join(self._folder, next(path for path in paths if path not in own))

    def _within(self, path: str) -> str:
        return posixpath.relpath(path, self._folder or ".")

    @staticmethod
    def _usual_pattern(own: Tree, near: str) -> str:
        """The commonest folder and ending among the project's tests."""
        patterns = Counter(
            re.sub(r"(^|/)(test_)?[^/]*?((?:[._-](?:test|spec))?\.\w+)$", r"\1\2{name}\3", path)
            for path in own.paths
            if layout.is_test(path) and posixpath.splitext(path)[1] == posixpath.splitext(near)[1]
        )
        usual = (pattern for pattern, _ in patterns.most_common() if "{name}" in pattern)
        return next(usual, f"tests/{{name}}{posixpath.splitext(near)[1]}")

    def run_tests(self, checkout: Checkout, request: TestRequest) -> TestRun:
        recorder = self._own.recorder(request) if self._own else None
        whole = replace(request, files={**request.files, **(recorder.files if recorder else {})})

        def run_all(scratch: Scratch) -> TestRun:
            run = self._run(scratch, request, recorder)
            if run.problem in DOUBTS:
                return run
            if recorder and not run.cases and run.seconds < request.seconds:
                run = self._run(scratch, request)  # The command may have an option that clashes.
            if self._config.coverage and 1 < len(run.cases) <= _MOST_SINGLE_RUNS:
                cases = (self._with_lines(scratch, request, case) for case in run.cases)
                run = replace(run, cases=tuple(cases))
            return run

        command = commands.from_root(self._folder, self._command(request))
        run = commands.run_built(checkout, whole, command, run_all)
        expected = (self._config.junit, self._config.coverage)
        changed = tuple(path for path in run.changed if self._within(path) not in expected)
        return replace(run, command=command, changed=changed)

    def _with_lines(self, scratch: Scratch, request: TestRequest, case: CaseResult) -> CaseResult:
        """A coverage file speaks of a whole run, so a test must run alone to learn its lines."""
        if case.lines is not None:
            return case
        alone = self._run(scratch, replace(request, only=[case.name])).case(case.name)
        return replace(case, lines=alone.lines) if alone else case

    def _command(self, request: TestRequest) -> tuple[str, ...]:
        """The path and the name travel as variables, so they are never read as shell text."""
        name = request.only[0] if len(request.only) == 1 else ""
        variables = (f"TEST_FILE={self._within(request.path)}", f"TEST_NAME={name}")
        return ("env", *variables, *commands.shell(self._config.test or ""))

    def _run(
        self, scratch: Scratch, request: TestRequest, recorder: Recorder | None = None
    ) -> TestRun:
        config, command, cwd = self._config, self._command(request), inside(self._folder)
        scratch.run(
            ["rm", "-f", "--", *filter(None, [config.junit, config.coverage])],
            cwd=cwd,
            launched=False,
        )
        env = recorder.env if recorder else None
        key = RecordKey.offered(scratch, request, to_a_script=True)
        done = scratch.run(command, env=env, cwd=cwd, seconds=request.seconds, mounts=[key.mount])
        records = key.check(done) if recorder else CheckedRecords("")
        cases, problem = records.read(recorder.read) if recorder else ((), None)
        if not cases and records.doubt in DOUBTS:  # The command's own files are easier to forge.
            problem = records.doubt
        elif not cases:
            cases, problem = self._reported(scratch, request)
        # Some runners report a failed compilation as a failed test with a name of their own.
        text = commands.source_of(self._tree, request)
        chosen = (case for case in cases if not request.only or case.name in request.only)
        own = tuple(case for case in chosen if _is_in(text, case.name) and not done.exceeded)
        return commands.finished(command, done, (own, problem))

    def _reported(self, scratch: Scratch, request: TestRequest) -> Recorded:
        """The results in the files that the command itself writes."""
        config, locator = self._config, Locator(self._tree, request.placed, request.path)
        folder = inside(self._folder)
        cases = read_cases(scratch.read(f"{folder}/{config.junit}") or "", locator)
        if cases is None:
            return (), f"the test command left no readable JUnit XML at `{config.junit}`"
        # Subtests follow their test's name, after a slash.
        tests = {case.name.partition("/")[0] for case in cases}
        coverage = scratch.read(f"{folder}/{config.coverage}") if config.coverage else None
        lines = read_lines(coverage, locator) if coverage and len(tests) == 1 else None
        return tuple(replace(case, lines=lines) for case in cases), None


def _is_in(text: str, name: str) -> bool:
    """Whether the file has each word of a name, which a runner may have joined from several."""
    words = re.findall(r"\w+", name.partition("[")[0])
    return bool(words) and set(words) <= set(re.findall(r"\w+", text))
