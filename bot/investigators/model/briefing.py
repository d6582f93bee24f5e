"""The first message: the issue as data, and what is known of the repository before any request."""

import shlex
from collections.abc import Sequence
from functools import cache
from pathlib import PurePosixPath

from jinja2 import Environment, PackageLoader, StrictUndefined

from bot.investigators.model.notebook import Notebook, NotebookEntry
from bot.investigators.model.quoting import IssueText
from bot.investigators.model.run_results import describe
from bot.investigators.model.tools.reading import listing, page
from bot.investigators.protocol import Brief, Investigation
from bot.search.likely import likely_files, nearest_tests
from bot.verify.candidate import Candidate
from bot.verify.failures import run_tests
from bot.workspace.application.signing_in import sign_in_code
from bot.workspace.bench import Bench
from bot.workspace.languages.protocol import TestRequest
from bot.workspace.layout import test_files
from bot.workspace.tree import Tree

_GUIDES = ("AGENTS.md", "CONTRIBUTING.md", ".github/CONTRIBUTING.md", "CONTRIBUTING.rst")
_GUIDE_CHARACTERS = 6_000
_SAMPLE_CHARACTERS = 2_500
_BEST_FILES, _OTHER_FILES = 6, 4
_TEST_AREAS = 15
_TRIAL_SECONDS = 20


@cache
def _templates() -> Environment:
    return Environment(
        loader=PackageLoader(__package__, "prompts"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render(template: str, **values: object) -> str:
    return _templates().get_template(template).render(values)


def briefing(brief: Brief, issue: IssueText, notebook: Notebook) -> str:
    bench, tree, earlier = brief.bench, brief.bench.tree, brief.earlier or Investigation()
    files = varied(likely_files(tree, brief.reading))
    tests = nearest_tests(tree, files[0])[:5] if files else []
    built_in = earlier.candidates[0] if earlier.candidates else None
    areas = _test_areas(tree)
    # The model reads while an install goes on, so nothing here waits for one.
    is_ready = bench.for_path(files[0]).installed if files else bench.installed
    return render(
        "briefing.md.jinja",
        issue=issue,
        pictures=brief.reading.pictures,
        project=bench.project if bench.installed else bench.declared,
        projects=[bench.root, *(root for root in bench.projects if root != bench.root)],
        conditions=brief.conditions,
        releases=[*brief.releases],
        built_in=built_in,
        built_in_run=_adopt(built_in, bench, notebook) if built_in else "",
        tried=earlier.tried,
        root=listing(tree, ""),
        test_areas=areas[:_TEST_AREAS],
        more_test_areas=len(areas[_TEST_AREAS:]),
        files=files,
        tests=tests,
        sample=_beginnings(tree, tests[:1], _SAMPLE_CHARACTERS),
        new_test=is_ready and bench.place_test(_stem(brief, files), files[0] if files else None),
        trial=_trial(bench, tests[0]) if tests and is_ready else "",
        guides=_beginnings(tree, _GUIDES, _GUIDE_CHARACTERS),
        app=bench.app,
        app_test=bench.app.likeliest and bench.app.place_test(_stem(brief, ())),
        sign_in=bench.app.sign_in and sign_in_code(bench.app.sign_in),
        instructions=brief.config.instructions,
    )


def varied(ranked: Sequence[str]) -> list[str]:
    """The best matches, then the best in each other part of the repository.

    A report describes what its author saw, so its words favour the interface over the cause.
    """
    best, others = ranked[:_BEST_FILES], dict[str, str]()
    for path in ranked[_BEST_FILES:]:
        if _area(path) not in map(_area, best):
            others.setdefault(_area(path), path)
    return [*best, *[*others.values()][:_OTHER_FILES]]


def _area(path: str) -> str:
    return "/".join(path.split("/")[:-1][:2]) or "."


def _test_areas(tree: Tree) -> list[tuple[str, list[str]]]:
    """Each part of the repository that has tests, with those tests. The largest come first."""
    areas: dict[str, list[str]] = {}
    for path in test_files(tree):
        areas.setdefault(_area(path), []).append(path)
    return sorted(areas.items(), key=lambda item: -len(item[1]))


def _adopt(built_in: Candidate, bench: Bench, notebook: Notebook) -> str:
    """Make the built-in investigator's test the model's own, to submit or to edit."""
    notebook.files.update(built_in.files)
    request = TestRequest(built_in.path, built_in.files, built_in.only)
    run = run_tests(bench, request)
    description = f"`{built_in.path}` at the base: {run.tally}"
    number = notebook.record(NotebookEntry(description, request, run))
    return "\n".join([f"Run {number}: {description}", *describe(run)])


def _stem(brief: Brief, files: Sequence[str]) -> str:
    if brief.issue.number:
        return f"issue_{brief.issue.number}"
    name = PurePosixPath(files[0]).stem if files else ""
    return f"{name.strip('_')}_regression" if name.isidentifier() else "regression"


def _beginnings(tree: Tree, paths: Sequence[str], room: int) -> list[str]:
    texts = tree.read_many(paths)
    return [page(path, text, room=room) for path, text in texts.items() if text.strip()]


def _trial(bench: Bench, test: str) -> str:
    """Run the nearest existing test, so that the model knows whether it can be built upon."""
    run = bench.run_tests(TestRequest(test, seconds=_TRIAL_SECONDS, needs_lines=False))
    outcome = f"`{shlex.join(run.command)}` gives: {run.tally}."
    broken = run.problem and run.seconds < _TRIAL_SECONDS
    return "\n".join([outcome, *describe(run)]) if broken else outcome
