"""The installations of one triage: the base twice, and earlier commits on demand."""

from concurrent.futures import Executor
from dataclasses import replace
from functools import partial

from bot.config.options import ToolchainConfig
from bot.issue.conditions import Conditions
from bot.workspace.bench import Bench
from bot.workspace.languages.detection import detect
from bot.workspace.languages.protocol import InstallError, Wanted
from bot.workspace.workspace import Workspace


class Installations:
    def __init__(
        self, space: Workspace, config: ToolchainConfig, conditions: Conditions, pool: Executor
    ) -> None:
        """Install the first checkout, or raise `InstallError`. The second follows behind."""
        self.space = space
        self.pool = pool
        self._earlier: dict[str, Bench | InstallError] = {}
        self._movable: Bench | None = None
        wanted = Wanted(conditions.extras, next(iter(conditions.runtimes.values()), None))
        install = partial(space.install, space.base.commit, config, wanted=wanted)
        second = pool.submit(install) if detect(space.base, config).locked else None
        self.first = install()
        self._second = second or pool.submit(install, pins=self.first.project.pins)
        # Or a difference between two runtimes could pass for one between two commits.
        same_runtime = replace(wanted, runtime=self.first.project.runtime)
        self._install = partial(space.install, config=config, wanted=same_runtime)

    def second(self) -> Bench:
        """Raises `InstallError`."""
        return self._second.result()

    def at(self, commit: str) -> Bench:
        """An installation of a trusted commit, made once. Raises `InstallError`."""
        if commit == self.space.base.commit:
            return self.first
        if commit not in self._earlier:
            try:
                self._earlier[commit] = self._install(commit)
            except InstallError as error:
                self._earlier[commit] = error
        found = self._earlier[commit]
        if isinstance(found, InstallError):
            raise found
        return found

    def moved_to(self, commit: str) -> Bench:
        """One installation that is moved from commit to commit. Raises `InstallError`.

        It is installed anew only when the files that decide the dependencies have changed.
        """
        bench, self._movable = self._movable, None
        if bench and not bench.move_to(self.space.mirror.tree(commit)):
            bench.checkout.remove()
            bench = None
        self._movable = bench or self._install(commit)
        return self._movable
