"""What a commit's GitHub Actions workflows say of how it is tested. They are read, never run."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import yaml

from bot.workspace.shell_lines import ShellLine, exported_to_job, split_script
from bot.workspace.tree import Tree

FILES = re.compile(r"\.github/(workflows/[^/]+|actions/.+/action)\.ya?ml")
_EXPRESSION = re.compile(r"\$\{\{\s*(.*?)\s*\}\}")
_FALLBACK = re.compile(r".*\|\|\s*'([^']*)'")
_DEEPEST_ACTION = 3


@dataclass(frozen=True)
class ActionUse:
    name: str  # "actions/setup-node"
    ref: str
    inputs: Mapping[str, str]


@dataclass(frozen=True)
class WorkflowJob:
    path: str
    lines: tuple[ShellLine, ...]
    actions: tuple[ActionUse, ...]
    services: Mapping[str, Any] = field(default_factory=dict)  # As written, every value as text.
    variables: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # "matrix.x", "env.X"

    def expand(self, text: str) -> list[str]:
        """Each value that `text` can take. There is none if it needs a secret or a computation."""
        if not (found := _EXPRESSION.search(text)):
            return [text]
        values = [v for v in self.variables.get(found[1], ()) if not _EXPRESSION.search(v)]
        if not values and (fallback := _FALLBACK.fullmatch(found[1])):
            values = [fallback[1]]
        rests = self.expand(text[found.end() :])
        return [text[: found.start()] + value + rest for value in values for rest in rests][:50]

    def tests_in(self, folder: str) -> bool:
        """Whether it runs tests in `folder`, below it, or from above it with its name."""
        return any(
            line.runs_tests and (not folder or f"{folder}/" in f"{line.folder}/ {line.text}/")
            for line in self.lines
        )


@lru_cache(maxsize=4)
def jobs(tree: Tree) -> tuple[WorkflowJob, ...]:
    files = tree.read_many(path for path in tree.paths if FILES.fullmatch(path))
    documents = {path: load(text) for path, text in files.items()}
    return tuple(
        _job(path, document, table(job), documents)
        for path, document in documents.items()
        for job in table(document.get("jobs")).values()
    )


def testing(tree: Tree, folder: str) -> list[WorkflowJob]:
    """The jobs that test the project in `folder`, or else those that test anything."""
    own = [job for job in jobs(tree) if job.tests_in(folder)]
    return own or [job for job in jobs(tree) if job.tests_in("")]


def load(text: str) -> dict[str, Any]:
    """A YAML file's top table, with every value as text, so that 3.10 is not 3.1."""
    try:
        return table(yaml.load(text, yaml.CBaseLoader))
    except yaml.YAMLError:
        return {}  # GitHub does not run such a file either.


def table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def texts(value: object) -> dict[str, str]:
    return {name: text for name, text in table(value).items() if isinstance(text, str)}


def _tables(value: object) -> list[dict[str, Any]]:
    return [table(item) for item in value] if isinstance(value, list) else []


def _job(
    path: str, workflow: dict[str, Any], job: dict[str, Any], documents: Mapping[str, Any]
) -> WorkflowJob:
    env = texts(workflow.get("env")) | texts(table(job.get("container")).get("env"))
    env |= texts(job.get("env"))
    defaults: dict[str, str] = {}
    for level in (workflow, job):
        defaults |= texts(table(level.get("defaults")).get("run"))
    lines: list[ShellLine] = []
    actions = []
    for step in _steps(job, documents, _DEEPEST_ACTION):
        keys = defaults | texts(step)
        name, _, ref = keys.get("uses", "").partition("@")
        actions += [ActionUse(name, ref, texts(step.get("with")))] if name else []
        folder = keys.get("working-directory", "").replace("${{ github.workspace }}", ".")
        own = env | texts(step.get("env"))
        script = list(split_script(keys.get("run", ""), folder, own, is_conditional="if" in step))
        lines += script
        env |= exported_to_job(script)
    variables = {f"env.{name}": (value,) for name, value in env.items()} | _matrix(job)
    return WorkflowJob(path, tuple(lines), tuple(actions), table(job.get("services")), variables)


def _steps(job: dict[str, Any], documents: Mapping[str, Any], depth: int) -> Iterator[Any]:
    """With the steps of the repository's own actions in their place."""
    for step in _tables(job.get("steps")):
        yield step
        folder = posixpath.normpath(str(step.get("uses")))
        action = documents.get(f"{folder}/action.yml") or documents.get(f"{folder}/action.yaml")
        if action and depth:
            yield from _steps(table(action.get("runs")), documents, depth - 1)


def _matrix(job: dict[str, Any]) -> dict[str, tuple[str, ...]]:
    matrix = table(table(job.get("strategy")).get("matrix"))
    rows = [
        {name: v} for name, values in matrix.items() if isinstance(values, list) for v in values
    ]
    pairs = [pair for row in rows + _tables(matrix.get("include")) for pair in texts(row).items()]
    return {f"matrix.{key}": tuple(v for k, v in pairs if k == key) for key, _ in pairs}
