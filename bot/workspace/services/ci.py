"""Chooses, among the CI jobs that test a project, the one whose set-up the tests get."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from bot.config.options import PATH
from bot.config.services import ServerKind, split_image
from bot.workspace import workflows
from bot.workspace.languages.registry import registered
from bot.workspace.projects import ProjectRoot
from bot.workspace.services.conventions import drivers
from bot.workspace.services.job import JobReader, migrates
from bot.workspace.services.model import STOOD_IN_FOR, TITLES, Described
from bot.workspace.shell_lines import ShellLine
from bot.workspace.tree import Tree
from bot.workspace.workflows import WorkflowJob

_IN_BROWSER = re.compile(r"\b(playwright|cypress)\b")
_BACKENDS = {"sqlite": "sqlite", "postgres": r"postg|\bpg", "mysql": "mysql|mariadb"}


@dataclass(frozen=True)
class _TestingJob:
    path: str
    commands: frozenset[str]
    ways: Sequence[Described]  # One for each line that runs tests.

    @property
    def fullest(self) -> Described:
        return max(self.ways, key=lambda way: (len(way.kinds), len(way.variables)))


def from_ci(tree: Tree, root: ProjectRoot, projects: Sequence[ProjectRoot]) -> Described | None:
    """None if no job tests the project.

    Servers are started if at least half of the jobs have some, unless another job runs the same
    commands with none. Otherwise the tests get only what all the jobs without servers agree on.
    """
    jobs = [each for job in workflows.jobs(tree) if (each := _read(tree, job, root, projects))]
    if not jobs:
        return None
    plain = [job for job in jobs if not job.fullest.kinds]
    served = [job for job in jobs if job.fullest.kinds]
    needing = [job for job in served if not any(job.commands <= each.commands for each in plain)]
    if needing and len(needing) >= len(plain):
        return max((job.fullest for job in needing), key=_merit)
    first, *others = (way for job in plain for way in job.ways)
    titles = " and ".join(sorted({TITLES[kind] for job in served for kind in job.fullest.kinds}))
    note = (
        f"Only a part of the project's CI uses {titles}, so the tests ran with no server. "
        f"`services` in `{PATH}` can name one."
    )
    return replace(
        first,
        containers=tuple(c for c in first.containers if all(c in o.containers for o in others)),
        variables={
            name: value
            for name, value in first.variables.items()
            if all(other.variables.get(name) == value for other in others)
        },
        copies=tuple(c for c in first.copies if all(c in other.copies for other in others)),
        migrations=tuple(m for m in first.migrations if all(m in o.migrations for o in others)),
        notes=(note,) if served else (),
    )


def _merit(way: Described) -> tuple[int, bool, bool]:
    """Of servers that a project supports alike: the real one, then the one that starts sooner."""
    has_stand_in = any(split_image(each.image)[0] in STOOD_IN_FOR for each in way.containers)
    return len(way.kinds), not has_stand_in, "postgres" in way.kinds


def _read(
    tree: Tree, job: WorkflowJob, root: ProjectRoot, projects: Sequence[ProjectRoot]
) -> _TestingJob | None:
    is_own = partial(_concerns, root, projects)
    tests = [
        line
        for line in job.lines
        if line.runs_tests and not migrates(line) and not _IN_BROWSER.search(line.text)
    ]
    if not (own := list(filter(is_own, tests))):
        return None
    narrowed, unused = _with_one_database(job)
    if len(own) < len(tests):  # Its servers may be there for another project.
        unused |= TITLES.keys() - drivers(tree, root)
    ways = []
    for way in map(JobReader(tree, narrowed, job, root.folder, is_own).before, own):
        kept = tuple(each for each in way.containers if each.kind not in unused)
        ways.append(replace(way, containers=kept))
    return _TestingJob(job.path, frozenset(line.text for line in own), ways)


def _concerns(root: ProjectRoot, projects: Sequence[ProjectRoot], line: ShellLine) -> bool:
    """A line is about the innermost projects that it runs in or names, in its own language."""
    languages = {each.name for each in registered() if each.programs.search(line.text)}
    possible = [
        p for p in {root, *projects} if not languages or p.language in {*languages, "other"}
    ]
    named = [
        each
        for each in possible
        if each.holds(f"{line.folder}/")
        or re.search(rf"(?<![\w-]){re.escape(each.folder)}(?![\w-])", line.text)
    ]
    innermost = max((len(each.folder) for each in named), default=None)
    if innermost is None:
        return root in possible and f"{root.folder}/".startswith(line.folder)
    return root in named and len(root.folder) == innermost


def _with_one_database(job: WorkflowJob) -> tuple[WorkflowJob, set[ServerKind]]:
    """The job without its matrix, but for one choice of database, and the servers that this spares.

    Any other value of a matrix holds for only some of the runs, so it is not filled in.
    """
    matrix = {key: values for key, values in job.variables.items() if key.startswith("matrix.")}
    variables = {key: values for key, values in job.variables.items() if key not in matrix}
    choices = [
        {key: fitting[:1] for key, values in matrix.items() if (fitting := _like(sign, values))}
        for sign in _BACKENDS.values()
    ]
    named = [(name, choice) for name, choice in zip(_BACKENDS, choices, strict=True) if choice]
    chosen, values = named[0] if named else ("", {})
    spared = {kind for kind in TITLES if kind in _BACKENDS and kind != chosen and len(named) > 1}
    return replace(job, variables=variables | values), spared


def _like(sign: str, values: Sequence[str]) -> tuple[str, ...]:
    return tuple(value for value in values if re.search(sign, value, re.IGNORECASE))
