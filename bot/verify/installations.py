"""The installations of one triage: the base and earlier commits, each made when first needed."""

from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial

from bot.config.options import RepositoryConfig
from bot.issue.conditions import Conditions
from bot.workspace.bench import Bench
from bot.workspace.languages.protocol import Wanted
from bot.workspace.projects import ProjectRoot, counterpart
from bot.workspace.workspace import Workspace


class Installations:
    def __init__(
        self,
        space: Workspace,
        options: RepositoryConfig,
        root: ProjectRoot,
        conditions: Conditions,
        pool: Executor,
        during: Callable[[str], AbstractContextManager[None]] = lambda stage: nullcontext(),
    ) -> None:
        """`during` is told how long anyone waits for the base's install."""
        self.space = space
        self.pool = pool
        self._options = options
        self._conditions = conditions
        base = space.bench(space.base.commit, options, like=root, wanted=self._reporters)
        self.base = replace(base, waiting=partial(during, "Installing"))
        self._benches = {space.base.commit: self.base}

    def at(self, commit: str) -> Bench:
        """The same project at a trusted commit."""
        if commit not in self._benches:
            self._benches[commit] = self.space.bench(
                commit, self._options, like=self.base.root, wanted=self._as_at_base
            )
        return self._benches[commit]

    def _reporters(self, root: ProjectRoot) -> Wanted:
        runtime = root.support.runtime_name if root.support else ""
        return Wanted(self._conditions.extras, self._conditions.runtimes.get(runtime))

    def _as_at_base(self, root: ProjectRoot) -> Wanted:
        """Or a difference between two runtimes could pass for one between two commits."""
        today = self.base.switched_to(counterpart(self.base.projects, root))
        return replace(self._reporters(root), runtime=today.project.runtime, outweighs_pin=True)
