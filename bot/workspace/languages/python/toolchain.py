"""Installs a Python project into a virtual environment, and runs its tests."""

import posixpath
from collections import Counter
from functools import cached_property

from bot.config.options import ToolchainConfig
from bot.workspace import layout
from bot.workspace.checkout import Checkout, inside
from bot.workspace.languages.protocol import Features, Project, Recorder, TestRequest, Wanted
from bot.workspace.languages.python import extras, placement
from bot.workspace.languages.python.environment import INSTALL_ENV
from bot.workspace.languages.python.folders import start_folder
from bot.workspace.languages.python.install import Installer
from bot.workspace.languages.python.manifest import PythonManifest
from bot.workspace.languages.python.runners import runner_of
from bot.workspace.languages.python.suite import Suite, recorder
from bot.workspace.languages.python.survey import read_survey
from bot.workspace.results import TestRun
from bot.workspace.tree import Tree

_FEW_DEPENDENCIES = 12  # pytest and its own, and a few. The survey has compiled those.
_WARM_SECONDS = "60"


class PythonToolchain:
    _suite: Suite  # From `attach` on.

    def __init__(self, tree: Tree, folder: str, config: ToolchainConfig) -> None:
        self._tree = tree
        self._folder = folder
        self._config = config
        self._manifest = PythonManifest(tree.below(folder))

    def declared(self) -> Project:
        manifest = self._manifest
        sources = layout.source_files(manifest.tree)
        parts = [path.removeprefix("src/").split("/") for path in sources if path.endswith(".py")]
        packages = [each[0] for each in parts if each[1:] == ["__init__.py"]]
        modules = packages or [each[0].removesuffix(".py") for each in parts if not each[1:]]
        modules = [name for name in modules if name != "setup"]
        named = [manifest.name] if manifest.name else []
        return Project(
            language="python",
            runtime="",
            runner=runner_of(self._tree, self._start, self._config, ["django"]),
            modules=tuple(modules or (name.replace("-", "_") for name in named)),
            # A `setup.py` may work the names out, and then the project's own is the likeliest.
            programs=dict.fromkeys(named, "") | manifest.entry_points,
            lockfile=manifest.lockfile,
        )

    def optional_features(self) -> Features:
        return {
            name: tuple(dict.fromkeys(requirement.name for requirement in requirements))
            for name, requirements in extras.declared(self._manifest).items()
        }

    def install(self, checkout: Checkout, wanted: Wanted) -> Project:
        installer = Installer(checkout, self._manifest, self._config, wanted)
        project = installer.install(wanted.among(self.optional_features()), self._start)
        checkout.cwd = inside(self._start)
        return project

    def attach(self, checkout: Checkout, project: Project) -> None:
        self._suite = Suite(checkout, project.runner, read_survey(checkout))

    def warm_up(self, checkout: Checkout) -> None:
        """Collecting a test compiles all that it and the fixtures import, and runs none."""
        if len(self._suite.survey.dependencies) > _FEW_DEPENDENCIES and self._tests:
            test = min(self._tests, key=lambda path: path.count("/"))
            collect = ["python", "-m", "pytest", "--collect-only", "-q", "-p", "no:cacheprovider"]
            with checkout.leaving_only("__pycache__"):
                checkout.inspect(
                    ["timeout", _WARM_SECONDS, *collect, inside(test)], env=INSTALL_ENV
                )

    def place_test(self, stem: str, near: str | None) -> str:
        start = start_folder(self._tree, self._folder, near) if near else self._start
        start = max(start, self._folder, key=len)
        within = posixpath.relpath(near, start or ".") if near else None
        own = placement.folders(self._tree.below(start), within)
        folders = [posixpath.normpath(posixpath.join(start, each)) for each in own]
        working = (each for each in folders if self._suite.working(self._suite.runner, each))
        folder = folders[0] if self._config.test else next(working, folders[0])
        return placement.unused_path(self._tree, folder, stem)

    @cached_property
    def _tests(self) -> list[str]:
        own = (path for path in layout.test_files(self._manifest.tree) if path.endswith(".py"))
        return [posixpath.join(self._folder, path) for path in own]

    @cached_property
    def _start(self) -> str:
        """The folder in which most of its tests start."""
        if self._config.test:
            return self._folder
        samples = {posixpath.dirname(path): path for path in self._tests}.values()
        starts = Counter(start_folder(self._tree, self._folder, path) for path in samples)
        return max(starts, key=starts.__getitem__, default=self._folder)

    def recorder(self, request: TestRequest) -> Recorder:
        return recorder(self._tree, request, self._suite.runner)

    def run_tests(self, checkout: Checkout, request: TestRequest) -> TestRun:
        return self._suite.run(request)
