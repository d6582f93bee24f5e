"""Whether each project of a repository installs, and runs one of its own tests."""

import re
import shlex
import threading
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from bot.cli.doctor import application
from bot.cli.doctor.diagnosis import Diagnosis
from bot.config import options as config
from bot.config.settings import Settings
from bot.investigators.builtin import reads_code_in
from bot.workspace import layout
from bot.workspace.application.suite import is_browser_test
from bot.workspace.bench import Bench
from bot.workspace.languages.protocol import InstallError, Project, TestRequest
from bot.workspace.origin import Origin
from bot.workspace.projects import ProjectRoot
from bot.workspace.results import TestRun
from bot.workspace.workspace import open_workspace

_MAX_PROJECTS = 6
_TRIES = 4  # One file may need a network or a service that the others don't.
_SECONDS = 60
_TOPIC = "Existing test"
_OTHER_BROWSER_TEST = re.compile(r"\bcy\.visit\(|\bselenium\b")
_REMEDIES = {
    r"Verdict's own": "Please report this to Verdict's developers, with the log.",
    r"(?i)connection refused|ECONNREFUSED|could not connect": (
        f"The tests need a server that is not there. Name it under `services` in `{config.PATH}`."
    ),
    r"EAI_AGAIN|ENOTFOUND|name resolution|Network is unreachable": (
        "This test needs the network, which no test has. Reports about other code are unaffected."
    ),
    r"Field required|ImproperlyConfigured|(?i:environment variable)|KeyError: '[A-Z_]+'": (
        f"The tests need a setting. Give it under `env` in `{config.PATH}`."
    ),
    r"No module named|Cannot find (module|package)|Failed to (resolve|load)|not found": (
        "A package or a build step is missing. Give it as `toolchain.install` or "
        f"`toolchain.build` in `{config.PATH}`."
    ),
}


def examine(
    settings: Settings, origin: Origin, folder: str, stop: threading.Event
) -> Iterator[Diagnosis]:
    """`folder` narrows it to one part of the repository."""
    with open_workspace(settings, origin, stop) as space:
        commit = space.base.commit
        yield Diagnosis("ok", "Commit", f"{commit[:12]} (uncommitted changes are unseen)")
        try:
            main = space.bench(commit, space.options)
        except config.ConfigError as error:
            yield Diagnosis("FAIL", "Options", str(error))
            return
        roots = _within(list(main.projects), folder)
        for root in roots[:_MAX_PROJECTS]:
            if main.projects[1:]:
                yield Diagnosis("ok", "Project", str(root))
            for finding in _project(main.switched_to(root), settings):
                # Most reports are about the first, and the others may be a website or a tool.
                is_aside = finding.status == "FAIL" and root != roots[0]
                yield replace(finding, status="note") if is_aside else finding
        if rest := ", ".join(map(str, roots[_MAX_PROJECTS:])):
            yield Diagnosis("note", "Project", f"Give its folder as --repo to try one of {rest}.")
        start = main.app.likeliest
        if start and (not folder or any(root.holds(f"{start.folder}/") for root in roots)):
            yield from application.examine(main, settings)


def _within(projects: list[ProjectRoot], folder: str) -> list[ProjectRoot]:
    below = [root for root in projects if ProjectRoot(folder, "").holds(f"{root.folder}/")]
    return below or [root for root in projects if root.holds(f"{folder}/")] or projects


def _project(bench: Bench, settings: Settings) -> Iterator[Diagnosis]:
    try:
        project = bench.project
    except InstallError as error:
        yield Diagnosis("FAIL", "Install", f"{error.problem} {error.remedy}", error.output)
        return
    yield from _installation(project)
    yield _existing_test(bench)
    yield Diagnosis("ok", "New tests", f"go in {bench.place_test('issue', None)}")
    if not settings.model and (reason := _why_a_model_is_needed(project)):
        text = f"{reason}, so little here can be reproduced without a model. Set VERDICT_MODEL."
        yield Diagnosis("note", "Investigator", text)


def _installation(project: Project) -> Iterator[Diagnosis]:
    runner = f"{project.runner} {project.runner_version}".strip()
    found = [project.runtime, runner, project.lockfile or "no lockfile"]
    yield Diagnosis("ok", "Detected", ", ".join(filter(None, found)))
    yield from (Diagnosis("ok", "Install", line) for line in project.setup)
    if project.modules:
        yield Diagnosis("ok", "Modules", ", ".join(project.modules))
    yield from (Diagnosis("note", "Install", note) for note in project.notes)


def _why_a_model_is_needed(project: Project) -> str:
    if not reads_code_in(project.language):
        return "The built-in investigator does not read this project's language"
    return "" if project.modules or project.programs else "It has no module or program to call"


def _existing_test(bench: Bench) -> Diagnosis:
    findings: list[Diagnosis] = []
    for path in _test_files(bench)[:_TRIES]:
        run = bench.run_tests(TestRequest(path, seconds=_SECONDS, needs_lines=False))
        if not run.problem and any(case.outcome == "passed" for case in run.cases):
            passed = Diagnosis("ok", _TOPIC, f"{shlex.join(run.command)}: {run.tally}")
            if "--noconftest" not in run.command:
                return passed
            text = f"{passed.text}, but the project's `conftest.py` does not work here."
            findings.insert(0, Diagnosis("note", _TOPIC, text))
        elif "time limit" in (run.problem or ""):
            slow = f"{path} is slow or hangs: {run.tally}. A triage runs only its own test."
            findings.insert(0, Diagnosis("note", _TOPIC, slow, run.output))
        else:
            findings.append(Diagnosis("FAIL", _TOPIC, f"{path}: {_cause(run)}", run.output))
    return findings[0] if findings else Diagnosis("note", _TOPIC, "None was found.")


def _cause(run: TestRun) -> str:
    failure = next((case.failure.headline for case in run.cases if case.failure), "")
    said = f"{run.tally} ({failure})" if failure and not run.problem else run.tally
    # The first error says more than whatever else the output mentions.
    remedies = (
        step for text in (said, run.output) for s, step in _REMEDIES.items() if re.search(s, text)
    )
    return f"{said}. {next(remedies, 'The log shows why. Check that it passes in a new clone.')}"


def _needs_a_browser(path: str, text: str) -> bool:
    return is_browser_test(path, text) or bool(_OTHER_BROWSER_TEST.search(text))


def _test_files(bench: Bench) -> list[str]:
    """The likeliest first: near the top, named as tests are, and of no more than middling size."""
    tree, support = bench.tree, bench.root.support

    def own(paths: list[str]) -> list[str]:
        suffixes = support.suffixes if support and bench.project.language != "other" else ""
        mine = (path for path in paths if path.endswith(suffixes) and bench.root.holds(path))
        return [path for path in mine if bench.for_path(path).root == bench.root]

    marked = (match.path for match in tree.search(support.inline_test if support else ""))
    inline = [path for path in dict.fromkeys(marked) if layout.is_production(path)]
    named = own(layout.test_files(tree) + ([] if bench.root.commands.test else inline))
    paths = named or own([p for p in tree.paths if layout.is_test(p)])
    paths.sort(
        key=lambda path: (not layout.is_test(f"{PurePosixPath(path).parent}/_"), path.count("/"))
    )
    texts = tree.read_many(paths[: _TRIES * 30])
    plain = [path for path, text in texts.items() if not _needs_a_browser(path, text)][: _TRIES * 8]
    by_size = sorted(plain, key=lambda path: len(texts[path]))
    # One of middling size, then ever smaller ones, which need less and end sooner.
    return list(dict.fromkeys(by_size[len(by_size) >> n] for n in range(1, 6) if by_size))
