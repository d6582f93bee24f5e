"""A repository's web application at one commit. It is made ready when it is first needed."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from bot.config.application import AppConfig
from bot.workspace.application import browser, suite, ways
from bot.workspace.application.joining import joined
from bot.workspace.application.programs import AppProgram, StartError
from bot.workspace.application.running import MOUNTS, AppRig
from bot.workspace.application.trying import StartTrials, SuiteSettings, read_suite
from bot.workspace.checkout import Checkout
from bot.workspace.languages.protocol import InstallError, Project
from bot.workspace.projects import ProjectRoot
from bot.workspace.services.instructions import typed
from bot.workspace.services.model import SetupCommand
from bot.workspace.tree import Tree

Installer = Callable[[ProjectRoot], tuple[Checkout, Project]]

_RECORDED = ("python", "javascript")
_MAX_WAYS = 4


class Application:
    def __init__(
        self,
        tree: Tree,
        projects: Sequence[ProjectRoot],
        config: AppConfig | None,
        chromium: str | None,
    ) -> None:
        """`chromium` is the operator's setting."""
        self.config = config
        self.sign_in = config.sign_in if config else None
        self._tree = tree
        self._projects = projects
        self._chromium = chromium
        self._outcome: AppRig | StartError | None = None
        self._lock = threading.Lock()

    @cached_property
    def likeliest(self) -> AppProgram | None:
        """Its likeliest start, going by the files alone. None: there seems to be no application."""
        if self.config:
            return ways.configured(self.config)[-1]
        return next((own[0] for own in reversed(self._ways.values()) if own), None)

    @cached_property
    def suite(self) -> suite.OwnSuite | None:
        return suite.own_suite(self._tree, self._projects)

    @property
    def failure(self) -> StartError | None:
        """Without trying it."""
        return self._outcome if isinstance(self._outcome, StartError) else None

    def place_test(self, stem: str) -> str:
        name = stem.replace("_", "-")
        return (self.suite.place if self.suite else suite.place_alone)(self._tree, name)

    def project_of(self, test: str) -> ProjectRoot | None:
        """A browser test that stands alone needs the application's project, in any language."""
        is_alone = test.endswith(suite.ALONE_ENDING) and not self.suite
        return next(iter(self._roots()), None) if is_alone else None

    def rig(self, install: Installer) -> AppRig:
        """Raises `StartError`, or `InstallError`."""
        with self._lock:
            try:
                self._outcome = self._outcome or self._try(install)
            except StartError as error:
                self._outcome = error
        if isinstance(self._outcome, StartError):
            raise self._outcome
        return self._outcome

    @cached_property
    def _ways(self) -> dict[ProjectRoot, list[AppProgram]]:
        """For one server and one JavaScript project at most, which is last: it has the pages."""
        found = {root: ways.ways_to_start(self._tree, root)[:_MAX_WAYS] for root in self._projects}
        scripted = [root for root in found if root.language == "javascript"]
        servers = [root for root in found if found[root] and root not in scripted][:1]
        fronts = [self.suite.root] if self.suite else [root for root in scripted if found[root]]
        if servers and not fronts:
            fronts = [root for root in scripted if ways.asset_build(self._tree, root)]
        return {root: found[root] for root in (*servers, *fronts[:1])}

    def _roots(self) -> list[ProjectRoot]:
        if not self.config:
            return [*self._ways]
        folders = [f"{each.folder}/" for each in ways.configured(self.config)]
        around = [root for root in self._projects if any(map(root.holds, folders))]
        own = [self.suite.root] if self.suite else []
        roots = dict.fromkeys([*(around or self._projects[:2]), *own])
        return sorted(roots, key=lambda root: root.language == "javascript")

    def _try(self, install: Installer) -> AppRig:
        if not (roots := self._roots()):
            raise StartError(
                "Verdict found no web application in this repository.",
                "If there is one, give the commands that start it as `app` in its `verdict.yml`.",
            )
        installed = {roots[0]: install(roots[0])}
        for root in roots[1:] if installed[roots[0]][0].can_stack else ():
            with suppress(InstallError):  # The rest may be of use without it.
                installed[root] = install(root)
        bare = self._bare_rig(installed)
        trials = StartTrials(bare, bare.checkout.learnt)
        settings = read_suite(bare, bare.suite.config) if bare.suite else None
        missing = [root for root in roots if root not in installed]
        if self.config:
            programs = ways.configured(self.config)
            trials.add_first_working([[ways.with_packages(self._tree, p) for p in programs]])
        else:
            missing += self._detect(trials, [*installed], settings or SuiteSettings())
        if not (rig := trials.rig).programs:
            raise trials.error()
        rig = replace(rig, missing=tuple(map(str, missing)))
        setup = [line for _, project in installed.values() for line in project.setup]
        if rig.suite and not settings:
            rig = replace(rig, suite=None, playwright=browser.download_playwright(rig.checkout))
        elif rig.suite and settings:
            setup += self._before_the_suite(rig, settings)
            rig = replace(rig, suite_project=settings.project)
        return replace(rig, setup=tuple(dict.fromkeys(setup)))

    def _bare_rig(self, installed: dict[ProjectRoot, tuple[Checkout, Project]]) -> AppRig:
        checkout = joined([checkout for checkout, _ in installed.values()], MOUNTS)
        own = self.suite if self.suite and self.suite.root in installed else None
        playwright = own and browser.own_playwright(checkout, own.package_folder)
        return AppRig(
            checkout,
            playwright or browser.download_playwright(checkout),
            browser.provide_chromium(checkout, self._chromium),
            suite=own if playwright else None,
            sees_server=all(
                root.language in _RECORDED and not project.runtime.startswith("Bun")
                for root, (_, project) in installed.items()
            ),
        )

    def _detect(
        self, trials: StartTrials, roots: list[ProjectRoot], settings: SuiteSettings
    ) -> Iterator[ProjectRoot]:
        """Add a program for each project, and give those for which none starts."""
        theirs = settings.programs(self.suite.config) if self.suite else []
        idle = [root for root in roots if not self._ways[root] and not theirs]
        assets = tuple(filter(None, (ways.asset_build(self._tree, root) for root in idle)))
        for root in (root for root in roots if root not in idle):
            own = [[replace(way, build=(*assets, *way.build))] for way in self._ways[root]]
            own += [[way] for way in self._ways[root][:1] if assets]  # They may need the network.
            is_suites = theirs and self.suite and root == self.suite.root
            each = [*self._around(theirs, own, root)] if is_suites else own
            if each and not trials.add_first_working(each):
                yield root

    def _around(
        self, theirs: list[AppProgram], own: list[list[AppProgram]], root: ProjectRoot
    ) -> Iterator[list[AppProgram]]:
        """The suite's own servers come first, unless they only serve a build."""
        yield theirs
        yield from own[:1]
        if build := ways.asset_build(self._tree, root):
            yield [replace(theirs[0], build=(build,)), *theirs[1:]]
        yield from own[1:]

    def _before_the_suite(self, rig: AppRig, settings: SuiteSettings) -> Iterator[str]:
        """What the suite's configuration does not do by itself."""
        assert rig.suite
        yield "npx playwright install chromium"
        if not settings.base_url:  # The test names its pages by their paths alone.
            yield f"export PLAYWRIGHT_TEST_BASE_URL={suite.origin_of(rig.programs)}"
        config, (*backends, front) = rig.suite.config, rig.programs
        yield from (f"{each.line} &" for each in backends if each.source != config)
        if not settings.servers:
            yield f"{front.line} &"
        elif front.source == config:
            yield from (typed(step) for each in rig.programs for step in each.build)
        elif build := ways.asset_build(self._tree, rig.suite.root):
            yield typed(build)
        if settings.servers:
            yield from (typed(SetupCommand(step, front.folder, front.env)) for step in front.seed)
