"""The first message: the issue as data, and what is known of the repository before any request."""

import secrets
import shlex
from collections.abc import Sequence
from pathlib import PurePosixPath

from jinja2 import Environment, PackageLoader, StrictUndefined

from bot.investigators.model.experiments import Experiments
from bot.investigators.model.notebook import Notebook, NotebookEntry
from bot.investigators.model.quoting import IssueText
from bot.investigators.protocol import Brief, Investigation
from bot.search.likely import likely_files, nearest_tests
from bot.verify.failures import run_tests
from bot.workspace.languages.protocol import TestRequest

_GUIDES = ("AGENTS.md", "CONTRIBUTING.md", ".github/CONTRIBUTING.md", "CONTRIBUTING.rst")
_GUIDE_CHARACTERS = 5_000
_SAMPLE_LINES = 50
_TRIAL_SECONDS = 20


def render(template: str, **values: object) -> str:
    templates = Environment(
        loader=PackageLoader(__package__, "prompts"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template(template).render(values)


def briefing(brief: Brief, issue: IssueText, notebook: Notebook, experiments: Experiments) -> str:
    bench, earlier = brief.bench, brief.earlier or Investigation()
    files = likely_files(bench.tree, brief.reading)[:8]
    tests = nearest_tests(bench.tree, files[0])[:5] if files else []
    built_in = earlier.candidates[0] if earlier.candidates else None
    built_in_run = ""
    if built_in:
        notebook.files |= built_in.files
        request = TestRequest(built_in.path, built_in.files, built_in.only)
        run = run_tests(bench, request)
        description = f"`{built_in.path}` at the base: {run.tally}"
        built_in_run = experiments.record(NotebookEntry(description, request, run))
    guides = bench.tree.read_many(_GUIDES)
    return render(
        "briefing.md.jinja",
        # The issue can't guess this, so it can't close the element that holds it.
        tag=f"issue-{secrets.token_hex(6)}",
        issue=issue,
        pull_requests=brief.issue.pull_requests,
        project=bench.project,
        conditions=brief.conditions,
        releases=[*brief.releases][:8],
        built_in=built_in,
        built_in_run=built_in_run,
        tried=earlier.tried,
        files=files,
        tests=tests,
        sample=_sample(brief, tests),
        new_test=bench.place_test(_stem(brief, files), files[0] if files else None),
        trial=_trial(brief, tests),
        guides={path: text[:_GUIDE_CHARACTERS] for path, text in guides.items()},
        instructions=brief.config.instructions,
    )


def _stem(brief: Brief, files: Sequence[str]) -> str:
    if brief.issue.number:
        return f"issue_{brief.issue.number}"
    name = PurePosixPath(files[0]).stem if files else ""
    return f"{name.strip('_')}_regression" if name.isidentifier() else "regression"


def _sample(brief: Brief, tests: Sequence[str]) -> str:
    text = brief.bench.tree.read(tests[0]) if tests else None
    return "\n".join(line[:200] for line in (text or "").splitlines()[:_SAMPLE_LINES])


def _trial(brief: Brief, tests: Sequence[str]) -> str:
    """Run the nearest existing test, so that the model knows whether it can be built upon."""
    if not tests:
        return ""
    run = brief.bench.run_tests(TestRequest(tests[0], seconds=_TRIAL_SECONDS, needs_lines=False))
    outcome = f"`{shlex.join(run.command)}` gives: {run.tally}."
    broken = run.problem and run.seconds < _TRIAL_SECONDS
    return f"{outcome}\n{run.output[-600:]}" if broken else outcome
