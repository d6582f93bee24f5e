"""`verdict run`: triage one issue with no server or queue.

Whatever the user can get wrong is checked before the slow work begins. What is slow to import is
imported after that, and a run on files loads nothing of GitHub or the database.
"""

import os
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from bot.cli import artifacts, console
from bot.config.options import ConfigError, Mode, RepositoryConfig
from bot.config.settings import Settings
from bot.enrich import Background, classify_issue, enrich
from bot.github.references import parse_reference
from bot.issue import file as issue_file
from bot.issue.snapshot import IssueSnapshot
from bot.workspace.mirror import Origin
from report_formats import terminal

if TYPE_CHECKING:
    from sqlalchemy import Engine

    from bot.triage.pipeline import Outcome


def from_files(repo: Path, issue: Path, out: Path, stop: threading.Event) -> None:
    settings = Settings.load()
    snapshot, origin = issue_file.read(issue), Origin.local(repo)
    artifacts.prepare(out)
    with console.stages() as begin:
        outcome = assess(snapshot, origin, settings, Background(), None, begin, stop)
    _deliver(outcome, out)


def from_github(text: str, out: Path, stop: threading.Event, *, post: bool) -> None:
    settings, reference = Settings.load(), parse_reference(text)

    from bot.github import oneshot
    from bot.store.database import connect

    if post:
        oneshot.require_token(settings)
    with ExitStack() as stack:
        github = stack.enter_context(closing(oneshot.GitHub(settings, reference.host)))
        reading = github.read(reference)
        try:
            options = github.options(reference.repository)
        except ConfigError:
            if post:
                raise
            options = RepositoryConfig()  # The report will name the mistake.
        # A workflow that runs on every new issue is an automatic run: no maintainer has seen it.
        asked = os.environ.get("GITHUB_EVENT_NAME") != "issues"
        if post and not asked and (objection := github.objection(reference, options)):
            typer.echo(f"Nothing is run, because {objection}.")
            return
        artifacts.prepare(out)
        engine = connect(settings)
        stack.callback(engine.dispose)
        with console.stages() as begin:
            begin("Reading the repository's other issues")
            known = github.background(reference, reading.issue, engine, options.labels)
            outcome = assess(reading.issue, reading.origin, settings, known, engine, begin, stop)
        _deliver(outcome, out)
        if not post:
            return
        if options.mode is Mode.SHADOW:
            typer.echo("Posted  nothing, because .github/verdict.yml says `mode: shadow`")
            return
        report = github.propose(reference, outcome.report, outcome.draft)
        if report != outcome.report:
            artifacts.write(replace(outcome, report=report), out)
            if fix := report.proposed_fix:
                typer.echo(f"Draft   {fix.pull_request_url or fix.decision}")
        url = github.post(reference, report, options.labels, engine, asked=asked)
        typer.echo(f"Posted  {url or 'no comment, since nobody asked and none is due'}")


def assess(
    issue: IssueSnapshot,
    origin: Origin,
    settings: Settings,
    background: Background,
    engine: "Engine | None",
    progress: Callable[[str], None],
    stop: threading.Event,
) -> "Outcome":
    """Classify the issue, triage it, and add its ratings and related issues."""
    from bot.triage.pipeline import triage

    found = classify_issue(issue, settings, background, engine)
    outcome = triage(
        issue, origin, settings, progress=progress, stop=stop, issue_type=found.issue_type
    )
    report = enrich(outcome.report, issue, found, settings, engine, areas=outcome.options.areas)
    return replace(outcome, report=report)


def _deliver(outcome: artifacts.Outcome, out: Path) -> None:
    artifacts.write(outcome, out)
    report = outcome.report
    heading, _, rest = terminal.render(report).partition("\n")
    typer.echo(err=True)
    typer.secho(heading, bold=True)
    typer.echo(rest)
    typer.echo(f"Report  {out / 'report.html'} (also .md and .json)")
    for name in report.reproduction.files if report.reproduction else ():
        typer.echo(f"Test    {out / artifacts.TEST_FOLDER / name}")
    for folder in sorted({Path(name).parent for name in outcome.logs}):
        typer.echo(f"Logs    {out / folder}")
