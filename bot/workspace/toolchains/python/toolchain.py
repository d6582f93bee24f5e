"""Installs a Python project into a virtual environment, and runs its tests."""

from bot.config import ToolchainConfig
from bot.workspace.checkout import Checkout
from bot.workspace.results import TestRun
from bot.workspace.toolchains.protocol import Project, TestRequest
from bot.workspace.toolchains.python import placement
from bot.workspace.toolchains.python.install import Installer
from bot.workspace.toolchains.python.manifest import Manifest
from bot.workspace.toolchains.python.suite import Suite
from bot.workspace.tree import Tree


class PythonToolchain:
    _suite: Suite  # From `install` on.

    def __init__(self, tree: Tree, config: ToolchainConfig) -> None:
        self._tree = tree
        self._config = config
        self._manifest = Manifest(tree)

    @property
    def locked(self) -> bool:
        return bool(self._manifest.lockfile) and not self._config.install

    def install(self, checkout: Checkout, pins: str | None) -> Project:
        project, survey = Installer(checkout, self._manifest, self._config).install(pins)
        self._suite = Suite(checkout, project.runner, survey)
        return project

    def place_test(self, stem: str, near: str | None) -> str:
        folders = placement.folders(self._tree, near)
        folder = next(filter(self._suite.works_in, folders), folders[0])
        return placement.unused_path(self._tree, folder, stem)

    def run_tests(self, checkout: Checkout, request: TestRequest) -> TestRun:
        return self._suite.run(request)
