"""Installs and tests a project with the commands of its `verdict.yml`."""

import itertools
import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from bot.config.options import ToolchainConfig
from bot.workspace import layout
from bot.workspace.checkout import ENV, REPO, Checkout, Scratch
from bot.workspace.languages.commands import UNBUILDABLE, rebuild, run_configured, shell
from bot.workspace.languages.custom import compilers
from bot.workspace.languages.custom.coverage import read_lines
from bot.workspace.languages.custom.junit import read_cases
from bot.workspace.languages.custom.paths import Locator
from bot.workspace.languages.javascript import runtimes
from bot.workspace.languages.javascript.packages import Manifest
from bot.workspace.languages.protocol import (
    InstallError,
    Project,
    TestRequest,
    Toolchain,
    limit_problem,
)
from bot.workspace.results import CaseResult, TestRun
from bot.workspace.sandbox import container
from bot.workspace.tree import Tree

_MOST_SINGLE_RUNS = 8


class CustomToolchain:
    def __init__(self, tree: Tree, config: ToolchainConfig, installer: Toolchain | None) -> None:
        """`installer` is a detected toolchain, for a project that only gives its test command."""
        self._tree = tree
        self._config = config
        self._installer = installer

    @property
    def locked(self) -> bool:
        """Verdict can't pin what an unknown command installs."""
        return self._installer.locked if self._installer else True

    def install(self, checkout: Checkout, pins: str | None) -> Project:
        if self._installer:
            project = self._installer.install(checkout, pins)
            _provide_compilers(checkout)
            return replace(project, language="other", runner="custom", runner_version="")
        with suppress(InstallError):  # Most such projects need no Node.
            runtimes.provide(checkout, Manifest())
        used = [found for found in _provide_compilers(checkout) if found.manifest in self._tree]
        install, build = self._config.install, self._config.build
        if install:
            run_configured(checkout, "install", install)
        if build:
            run_configured(checkout, "build", build)
        return Project(
            language="other",
            runtime=", ".join(compiler.description for compiler in used) or "The worker's tools",
            runner="custom",
            setup=tuple(script for script in (install, build) if script),
            lockfile=next((found.lockfile for found in used if found.lockfile in self._tree), None),
        )

    def follow(self, checkout: Checkout, changed: Sequence[str]) -> bool:
        sources = {*layout.source_files(self._tree), *layout.source_files(checkout.tree)}
        self._tree = checkout.tree
        if self._installer:
            return self._installer.follow(checkout, changed)
        # Any other file could be one that the install command reads.
        if not all(p in sources or layout.is_test(p) or p.endswith(".md") for p in changed):
            return False
        return not self._config.build or checkout.setup(shell(self._config.build), network=False).ok

    def place_test(self, stem: str, near: str | None) -> str:
        sources = layout.source_files(self._tree)
        near = near or min(sources, key=lambda path: path.count("/"), default="")
        pattern = self._config.new_test or self._usual_pattern(near)
        pattern = pattern.replace("{folder}", posixpath.dirname(near) or ".")
        names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
        paths = (posixpath.normpath(pattern.replace("{name}", name)) for name in names)
        return next(path for path in paths if path not in self._tree)

    def _usual_pattern(self, near: str) -> str:
        """The commonest folder and ending among the project's tests."""
        patterns = Counter(
            re.sub(r"(^|/)(test_)?[^/]*?((?:[._-](?:test|spec))?\.\w+)$", r"\1\2{name}\3", path)
            for path in self._tree.paths
            if layout.is_test(path) and posixpath.splitext(path)[1] == posixpath.splitext(near)[1]
        )
        usual = (pattern for pattern, _ in patterns.most_common() if "{name}" in pattern)
        return next(usual, f"tests/{{name}}{posixpath.splitext(near)[1]}")

    def run_tests(self, checkout: Checkout, request: TestRequest) -> TestRun:
        builds = [shell(self._config.build)] if self._config.build else []
        with checkout.scratch(request.files) as scratch:
            if failed := rebuild(scratch, self._tree, request, builds):
                command = self._command(request)
                return TestRun(command, (), failed.output, failed.seconds, UNBUILDABLE)
            rebuilt = scratch.changed()
            run = self._run(scratch, request)
            if self._config.coverage and 1 < len(run.cases) <= _MOST_SINGLE_RUNS:
                cases = (self._with_lines(scratch, request, case) for case in run.cases)
                run = replace(run, cases=tuple(cases))
            expected = {*rebuilt, self._config.junit, self._config.coverage}
            return replace(run, changed=tuple(p for p in scratch.changed() if p not in expected))

    def _with_lines(self, scratch: Scratch, request: TestRequest, case: CaseResult) -> CaseResult:
        """A coverage file speaks of a whole run, so a test must run alone to learn its lines."""
        alone = self._run(scratch, replace(request, only=[case.name])).case(case.name)
        return replace(case, lines=alone.lines) if alone else case

    def _command(self, request: TestRequest) -> tuple[str, ...]:
        """The path and the name travel as variables, so they are never read as shell text."""
        name = request.only[0] if len(request.only) == 1 else ""
        variables = (f"TEST_FILE={request.path}", f"TEST_NAME={name}")
        return ("env", *variables, *shell(self._config.test or ""))

    def _run(self, scratch: Scratch, request: TestRequest) -> TestRun:
        config, command = self._config, self._command(request)
        scratch.run(["rm", "-f", "--", *filter(None, [config.junit, config.coverage])])
        done = scratch.run(command, seconds=request.seconds)
        locator = Locator(self._tree, request.files, request.path)
        reported = read_cases(scratch.read(f"{REPO}/{config.junit}") or "", locator)
        if problem := limit_problem(done) or (reported is None and _no_results(config)):
            return TestRun(command, (), done.output, done.seconds, problem)
        # Subtests follow their test's name, after a slash.
        tests = {case.name.partition("/")[0] for case in reported or ()}
        coverage = scratch.read(f"{REPO}/{config.coverage}") if config.coverage else None
        lines = read_lines(coverage, locator) if coverage and len(tests) == 1 else None
        # Some runners report a failed compilation as a failed test with a name of their own.
        text = request.files.get(request.path) or self._tree.read(request.path) or ""
        cases = tuple(
            replace(case, lines=lines)
            for case in reported or ()
            if _is_in(text, case.name) and (not request.only or case.name in request.only)
        )
        return TestRun(command, cases, done.output, done.seconds, None if cases else "no test ran")


def _provide_compilers(checkout: Checkout) -> list[compilers.Compiler]:
    found = [] if container.in_image(checkout.env) else compilers.installed()
    for compiler in found:
        checkout.tools += compiler.mounts
        checkout.env |= compiler.env
    # What `go install` and `cargo install` add lands in the environment, and so on PATH.
    checkout.env |= {"GOBIN": f"{ENV}/bin", "CARGO_INSTALL_ROOT": ENV}
    own = [compiler.programs for compiler in found if compiler.programs != "/usr/bin"]
    checkout.env["PATH"] = ":".join([f"{ENV}/bin", *own, checkout.env["PATH"]])
    return found


def _no_results(config: ToolchainConfig) -> str:
    return f"the test command left no readable JUnit XML at `{config.junit}`"


def _is_in(text: str, name: str) -> bool:
    """Whether the file has each word of a name, which a runner may have joined from several."""
    words = re.findall(r"\w+", name.partition("[")[0])
    return bool(words) and set(words) <= set(re.findall(r"\w+", text))
