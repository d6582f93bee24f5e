"""Installs a Python project into a virtual environment, and runs its tests."""

import re
from collections.abc import Sequence

from bot.config.options import ToolchainConfig
from bot.workspace.checkout import OUT, Checkout
from bot.workspace.languages.protocol import Project, TestRequest
from bot.workspace.languages.python import placement
from bot.workspace.languages.python.install import Installer
from bot.workspace.languages.python.manifest import Manifest
from bot.workspace.languages.python.suite import Suite
from bot.workspace.languages.python.survey import Survey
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
    _survey: Survey

    def __init__(self, tree: Tree, config: ToolchainConfig) -> None:
        self._tree = tree
        self._config = config
        self._manifest = Manifest(tree)

    @property
    def locked(self) -> bool:
        return bool(self._manifest.lockfile) and not self._config.install

    def install(self, checkout: Checkout, pins: str | None) -> Project:
        project, self._survey = Installer(checkout, self._manifest, self._config, pins).install()
        self._suite = Suite(checkout, project.runner, self._survey)
        return project

    def follow(self, checkout: Checkout, changed: Sequence[str]) -> bool:
        if self._survey.copied or any(map(_INSTALLED_FROM.search, changed)):
            return False
        self._tree = checkout.tree
        self._suite.forget_trials()
        # Bytecode counts as fresh while its source has the same size and the same second.
        checkout.write(_STALE, "".join(f"{path}\n" for path in changed if path.endswith(".py")))
        steps = [["sh", "-c", _REMOVE_BYTECODE]]
        steps += [["sh", "-ec", self._config.build]] if self._config.build else []
        return all(checkout.setup(step, network=False).ok for step in steps)

    def place_test(self, stem: str, near: str | None) -> str:
        folders = placement.folders(self._tree, near)
        folder = next(filter(self._suite.works_in, folders), folders[0])
        return placement.unused_path(self._tree, folder, stem)

    def run_tests(self, checkout: Checkout, request: TestRequest) -> TestRun:
        return self._suite.run(request)
