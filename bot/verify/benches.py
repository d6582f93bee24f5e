"""The installations of one triage: the base twice, and earlier commits on demand."""

from concurrent.futures import Executor, Future

from bot.config.options import ToolchainConfig
from bot.workspace import languages as toolchains
from bot.workspace.bench import Bench
from bot.workspace.languages.protocol import InstallError
from bot.workspace.workspace import Workspace


class Benches:
    def __init__(self, space: Workspace, config: ToolchainConfig, pool: Executor) -> None:
        """Install the first checkout, or raise `InstallError`. The second follows behind."""
        self.space = space
        self.pool = pool
        self._config = config
        self._earlier: dict[str, Bench | InstallError] = {}
        self._rover: Bench | None = None
        base = space.base.commit
        second: Future[Bench] | None = None
        if toolchains.detect(space.base, config).locked:
            second = pool.submit(space.install, base, config)
        self.first = space.install(base, config)
        self._second = second or pool.submit(
            space.install, base, config, pins=self.first.project.pins
        )

    def second(self) -> Bench:
        """Raises `InstallError`."""
        return self._second.result()

    def at(self, commit: str) -> Bench:
        """An installation of a trusted commit, made once. Raises `InstallError`."""
        if commit == self.space.base.commit:
            return self.first
        if commit not in self._earlier:
            try:
                self._earlier[commit] = self.space.install(commit, self._config)
            except InstallError as error:
                self._earlier[commit] = error
        found = self._earlier[commit]
        if isinstance(found, InstallError):
            raise found
        return found

    def roam(self, commit: str) -> Bench:
        """One installation that is moved from commit to commit. Raises `InstallError`.

        It is installed anew only when the files that decide the dependencies have changed.
        """
        rover, self._rover = self._rover, None
        if rover and not rover.move_to(self.space.mirror.tree(commit)):
            rover.checkout.remove()
            rover = None
        self._rover = rover or self.space.install(commit, self._config)
        return self._rover
