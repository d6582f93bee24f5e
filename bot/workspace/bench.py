"""A project at one commit: what investigators and the verifier run things on."""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from bot.workspace.application import testing
from bot.workspace.application.application import Application
from bot.workspace.application.programs import StartError
from bot.workspace.application.running import AppRig
from bot.workspace.application.suite import is_browser_test
from bot.workspace.checkout import REPO, Checkout
from bot.workspace.languages.commands import source_of
from bot.workspace.languages.detection import detect
from bot.workspace.languages.forgery import refusal
from bot.workspace.languages.protocol import InstallError, Project, TestRequest, Toolchain
from bot.workspace.patching import Overlay
from bot.workspace.projects import ProjectRoot, owner
from bot.workspace.results import TestRun
from bot.workspace.sandbox.protocol import Completed
from bot.workspace.tree import Tree
from bot.workspace.voiding import problem_of


@dataclass(frozen=True)
class Installation:
    checkout: Checkout
    toolchain: Toolchain
    project: Project


@dataclass(frozen=True)
class Bench:
    """It is installed when that is first needed, so all but its fields may raise `InstallError`.

    Each run is a fresh tree over the sealed installation, and nothing of it lasts.
    """

    tree: Tree
    root: ProjectRoot
    projects: Sequence[ProjectRoot]  # All of this commit's. A test runs in the one that holds it.
    app: Application  # The whole repository's.
    _install: Callable[[ProjectRoot], Installation]
    waiting: Callable[[], AbstractContextManager[None]] = nullcontext  # Surrounds an install.
    # Why a run here can't be compared with one elsewhere, if it can't.
    doubt: Callable[["Bench", TestRequest], str | None] = lambda bench, request: None
    overlay: Overlay | None = None  # Every test runs with this change.
    _outcomes: dict[ProjectRoot, Installation | InstallError] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def installation(self) -> Installation:
        if self.root not in self._outcomes:
            with self.waiting(), self._lock:
                try:
                    if self.root not in self._outcomes:  # Another thread may have been first.
                        self._outcomes[self.root] = self._install(self.root)
                except InstallError as error:
                    self._outcomes[self.root] = error
        if isinstance(outcome := self._outcomes[self.root], InstallError):
            raise outcome
        return outcome

    @property
    def installed(self) -> Installation | None:
        """Without installing."""
        outcome = self._outcomes.get(self.root)
        return outcome if isinstance(outcome, Installation) else None

    @property
    def failure(self) -> InstallError | None:
        outcome = self._outcomes.get(self.root)
        return outcome if isinstance(outcome, InstallError) else None

    @cached_property
    def declared(self) -> Project:
        """What the manifests say, without installing."""
        return replace(detect(self.tree, self.root).declared(), folder=self.root.folder)

    @property
    def checkout(self) -> Checkout:
        return self.installation.checkout

    @property
    def project(self) -> Project:
        return self.installation.project

    def switched_to(self, root: ProjectRoot) -> "Bench":
        return self if root == self.root else replace(self, root=root)

    def for_path(self, path: str) -> "Bench":
        """The bench of the project that a file belongs to, or else this one."""
        root = self.app.project_of(path) or owner([self.root, *self.projects], path)
        return self.switched_to(root or self.root)

    def place_test(self, stem: str, near: str | None = None) -> str:
        bench = self.for_path(near) if near else self
        return bench.installation.toolchain.place_test(stem, near)

    def run_tests(self, request: TestRequest) -> TestRun:
        request = replace(request, overlay=self.overlay)
        if refused := refusal(self.tree, request):
            return TestRun((), (), "", 0, refused)
        bench = self.for_path(request.path)
        if is_browser_test(request.path, source_of(self.tree, request)):
            try:
                rig = self.app_rig()
            except StartError as error:
                return TestRun((), (), error.output, 0, error.clause)
            checkout, run = rig.checkout, testing.run_test(rig, request)
        else:
            checkout = bench.checkout
            run = bench.installation.toolchain.run_tests(checkout, request)
        problem = problem_of(checkout, request, run)
        return replace(run, problem=problem or self.doubt(bench, request))

    def app_rig(self) -> AppRig:
        """Find out how the application starts, by trying. Raises `StartError` too."""
        return self.app.rig(
            lambda root: (self.switched_to(root).checkout, self.switched_to(root).project)
        )

    def files_beside(self, path: str, text: str) -> dict[str, str]:
        """Those that a new test needs to run on a maintainer's machine, and that Verdict writes."""
        with suppress(StartError):
            return testing.files_beside(self.app_rig(), path) if is_browser_test(path, text) else {}
        return {}

    def run(
        self, argv: Sequence[str], files: Mapping[str, str] | None = None, *, seconds: float = 60
    ) -> Completed:
        """Run any command at the repository's root, with the project's tools on PATH."""
        with self.checkout.scratch(files) as scratch:
            return scratch.run(argv, cwd=REPO, seconds=seconds)
