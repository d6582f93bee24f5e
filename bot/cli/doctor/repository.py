"""Whether a repository installs, and runs one of its own tests."""

import threading
from collections.abc import Iterator
from pathlib import PurePosixPath

from bot.cli.doctor.diagnosis import Diagnosis
from bot.config import options as config
from bot.config.settings import Settings
from bot.workspace import layout
from bot.workspace.bench import Bench
from bot.workspace.languages.protocol import InstallError, Project, TestRequest
from bot.workspace.languages.registry import registered
from bot.workspace.mirror import Origin
from bot.workspace.workspace import open_workspace

_TRIES = 3  # One file may need a network or a service that the others don't.


def examine(settings: Settings, origin: Origin, stop: threading.Event) -> Iterator[Diagnosis]:
    with open_workspace(settings, origin, stop) as space:
        yield Diagnosis(
            "ok", "Commit", f"{space.base.commit[:12]} (uncommitted changes are unseen)"
        )
        try:
            options = config.RepositoryConfig.parse(space.base.read(config.PATH))
            bench = space.bench(space.base.commit, options)
            project = bench.project
        except config.ConfigError as error:
            yield Diagnosis("FAIL", "Options", str(error))
        except InstallError as error:
            yield Diagnosis("FAIL", "Install", f"{error.problem} {error.remedy}", error.output)
        else:
            yield from _installation(project)
            yield _existing_test(bench)
            yield Diagnosis("ok", "New tests", f"go in {bench.place_test('issue', None)}")


def _installation(project: Project) -> Iterator[Diagnosis]:
    runner = f"{project.runner} {project.runner_version}".strip()
    found = [project.runtime, runner, project.lockfile or "no lockfile"]
    yield Diagnosis("ok", "Detected", ", ".join(filter(None, found)))
    yield from (Diagnosis("ok", "Install", line) for line in project.setup)
    if project.modules:
        yield Diagnosis("ok", "Modules", ", ".join(project.modules))
    yield from (Diagnosis("note", "Install", note) for note in project.notes)


def _existing_test(bench: Bench) -> Diagnosis:
    topic = "Existing test"
    failures = []
    for path in _test_files(bench)[:_TRIES]:
        run = bench.run_tests(TestRequest(path, needs_lines=False))
        if not run.problem and any(case.outcome == "passed" for case in run.cases):
            return Diagnosis("ok", topic, f"{' '.join(run.command)}: {run.tally}")
        if "time limit" in (run.problem or ""):
            slow = f"{path} is slow or hangs: {run.tally}. A triage runs only its own test."
            return Diagnosis("note", topic, slow, run.output)
        remedy = (
            "Tests run with no network. If a package or a build step is missing, give it as "
            f"`toolchain.install` or `toolchain.build` in `{config.PATH}`."
        )
        failures.append(Diagnosis("FAIL", topic, f"{path}: {run.tally}. {remedy}", run.output))
    return failures[0] if failures else Diagnosis("note", topic, "None was found.")


def _test_files(bench: Bench) -> list[str]:
    """The likeliest first: near the top, named as tests are, and of no more than middling size."""
    tree, known = bench.tree, {language.name: language.suffixes for language in registered()}
    suffixes = known.get(bench.project.language, ("",))
    named = layout.test_files(tree)
    paths = named or [path for path in tree.paths if layout.is_test(path)]
    paths = [path for path in paths if path.endswith(suffixes)]
    paths.sort(
        key=lambda path: (not layout.is_test(f"{PurePosixPath(path).parent}/_"), path.count("/"))
    )
    texts = tree.read_many(paths[: _TRIES * 10])
    by_size = sorted(texts, key=lambda path: len(texts[path]))
    return by_size[len(by_size) // 2 :: -1]
