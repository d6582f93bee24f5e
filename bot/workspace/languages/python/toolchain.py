"""Installs a Python project into a virtual environment, and runs its tests."""

import re
from collections.abc import Sequence

from bot.config.options import ToolchainConfig
from bot.workspace.checkout import OUT, Checkout
from bot.workspace.languages.commands import build_again, shell
from bot.workspace.languages.protocol import Features, Project, Recorder, TestRequest, Wanted
from bot.workspace.languages.python import extras, placement
from bot.workspace.languages.python.install import Installer
from bot.workspace.languages.python.manifest import PythonManifest
from bot.workspace.languages.python.suite import Suite, recorder
from bot.workspace.results import TestRun
from bot.workspace.tree import Tree

_INSTALLED_FROM = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|\.python-version|(uv|poetry|pdm)\.lock)$"
    r"|requirements.*\.txt$|^(tox\.ini|\w*build\.py)$|\.(pyx|px[di]|[ch](pp)?|cc|rs|f90)$"
    r"|(^|/)(meson\.build|CMakeLists\.txt|Cargo\.(toml|lock))$"
)
_STALE = f"{OUT}/changed.txt"
_REMOVE_BYTECODE = f"""while IFS= read -r path; do
    path="./$path" name="${{path##*/}}"
    rm -f "${{path%/*}}/__pycache__/${{name%.py}}".*.pyc
done < {_STALE}"""


class PythonToolchain:
    _suite: Suite  # From `install` on.

    def __init__(self, tree: Tree, config: ToolchainConfig) -> None:
        self._tree = tree
        self._config = config
        self._manifest = PythonManifest(tree)
        self.locked = bool(self._manifest.lockfile) and not config.install

    def optional_features(self) -> Features:
        return {
            name: tuple(dict.fromkeys(requirement.name for requirement in requirements))
            for name, requirements in extras.declared(self._manifest).items()
        }

    def install(self, checkout: Checkout, pins: str | None, wanted: Wanted) -> Project:
        installer = Installer(checkout, self._manifest, self._config, pins, wanted)
        project, survey = installer.install(wanted.among(self.optional_features()))
        self._suite = Suite(checkout, project.runner, survey)
        return project

    def follow(self, checkout: Checkout, changed: Sequence[str]) -> bool:
        if self._suite.survey.copied or any(map(_INSTALLED_FROM.search, changed)):
            return False
        self._tree = checkout.tree
        self._suite.trials.clear()
        # Bytecode counts as fresh while its source has the same size and the same second.
        checkout.write(_STALE, "".join(f"{path}\n" for path in changed if path.endswith(".py")))
        builds = [shell(self._config.build)] if self._config.build else []
        return build_again(checkout, [["sh", "-c", _REMOVE_BYTECODE], *builds])

    def place_test(self, stem: str, near: str | None) -> str:
        folders = placement.folders(self._tree, near)
        working = (each for each in folders if self._suite.working(self._suite.runner, each))
        folder = folders[0] if self._config.test else next(working, folders[0])
        return placement.unused_path(self._tree, folder, stem)

    def recorder(self, request: TestRequest) -> Recorder:
        return recorder(self._tree, request, self._suite.runner)

    def run_tests(self, checkout: Checkout, request: TestRequest) -> TestRun:
        return self._suite.run(request)
