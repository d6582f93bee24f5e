"""The installations of one triage: the base and earlier commits, each made when first needed."""

from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from functools import partial

from bot.config.options import RepositoryConfig
from bot.issue.conditions import Conditions
from bot.workspace.bench import Bench
from bot.workspace.languages.protocol import InstallError, TestRequest, Wanted
from bot.workspace.projects import ProjectRoot, counterpart
from bot.workspace.versions import Numbers, numbers_in, series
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
        self._is_alike: dict[tuple[Numbers, str], bool] = {}
        self._benches = {space.base.commit: self.base}

    def at(self, commit: str) -> Bench:
        """The same project at a trusted commit."""
        if commit not in self._benches:
            bench = self.space.bench(
                commit, self._options, like=self.base.root, wanted=self._as_at_base
            )
            self._benches[commit] = replace(bench, doubt=self._runtime_matters)
        return self._benches[commit]

    def _reporters(self, root: ProjectRoot) -> Wanted:
        runtime = root.support.runtime_name if root.support else ""
        return Wanted(self._conditions.extras, self._conditions.runtimes.get(runtime))

    def _as_at_base(self, root: ProjectRoot) -> Wanted:
        """Or a difference between two runtimes could pass for one between two commits."""
        today = self.base.switched_to(counterpart(self.base.projects, root))
        return replace(self._reporters(root), runtime=today.project.runtime, outweighs_pin=True)

    def _runtime_matters(self, earlier: Bench, request: TestRequest) -> str | None:
        """Where a commit needs another runtime, the base must do the same on both."""
        today = self.base.switched_to(counterpart(self.base.projects, earlier.root))
        theirs, ours = earlier.project.runtime, today.project.runtime
        if _series(theirs) == _series(ours):
            return None
        if (key := (_series(theirs), repr(request))) not in self._is_alike:
            self._is_alike[key] = self._does_the_same_on(theirs, today, request)
        why = f"it ran on {theirs}, and the base was not seen to do the same there as on {ours}"
        return None if self._is_alike[key] else why

    def _does_the_same_on(self, runtime: str, today: Bench, request: TestRequest) -> bool:
        def wanted(root: ProjectRoot) -> Wanted:
            return replace(self._as_at_base(root), runtime=runtime)

        twin = self.space.bench(today.tree.commit, self._options, like=today.root, wanted=wanted)
        with suppress(InstallError):
            if _series(twin.project.runtime) == _series(runtime):
                runs = (bench.run_tests(request) for bench in (twin, today))
                first, second = ({case.name: case.outcome for case in run.cases} for run in runs)
                return bool(first) and first == second
        return False


def _series(runtime: str) -> Numbers:
    return series(numbers_in(runtime))
