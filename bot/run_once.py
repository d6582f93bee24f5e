"""`verdict run`: triage one issue with no server or queue.

Whatever the user can get wrong is checked before the slow work begins.
"""

import threading
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from bot import artifacts, console, issue_file
from bot.errors import VerdictError
from bot.settings import Settings
from bot.triage.snapshot import IssueSnapshot
from bot.workspace.mirror import Origin
from report_formats import terminal

if TYPE_CHECKING:
    from bot.triage.pipeline import Outcome


def from_files(repo: Path, issue: Path, out: Path, stop: threading.Event) -> None:
    settings = Settings.load()
    _run(issue_file.read(issue), Origin.local(repo), settings, out, stop)


def from_github(text: str, out: Path, stop: threading.Event, *, post: bool) -> None:
    from bot.github import oneshot  # Slow to import, and a run on files has no use for it.

    settings = Settings.load()
    reference = oneshot.parse_reference(text)
    if post and not settings.github_token:
        raise VerdictError("--post needs GITHUB_TOKEN. Set it to a token that may write issues.")
    issue, origin = oneshot.fetch(reference, settings)
    outcome = _run(issue, origin, settings, out, stop)
    if not post:
        return
    report = oneshot.propose(reference, outcome.report, outcome.draft, settings)
    if report != outcome.report:
        artifacts.write(replace(outcome, report=report), out)
        if fix := report.proposed_fix:
            typer.echo(f"Draft   {fix.pull_request_url or fix.decision}")
    typer.echo(f"Posted  {oneshot.post(reference, report, settings)}")


def _run(
    issue: IssueSnapshot, origin: Origin, settings: Settings, out: Path, stop: threading.Event
) -> "Outcome":
    artifacts.prepare(out)

    from bot.triage.pipeline import triage  # Slow to import, so a mistake is reported first.

    with console.stages() as begin:
        outcome = triage(issue, origin, settings, progress=begin, stop=stop)
    artifacts.write(outcome, out)
    _show(outcome, out)
    return outcome


def _show(outcome: artifacts.Outcome, out: Path) -> None:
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
