"""`verdict run`: triage one issue with no server or queue.

Whatever the user can get wrong is checked before the slow work begins.
"""

import threading
from pathlib import Path

import typer

from bot import artifacts, console, issue_file
from bot.errors import VerdictError
from bot.settings import Settings
from bot.triage.snapshot import IssueSnapshot
from bot.workspace.mirror import Origin
from report_formats import terminal
from report_formats.model import Report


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
    report = _run(issue, origin, settings, out, stop)
    if post:
        typer.echo(f"Posted  {oneshot.post(reference, report, settings)}")


def _run(
    issue: IssueSnapshot, origin: Origin, settings: Settings, out: Path, stop: threading.Event
) -> Report:
    artifacts.prepare(out)

    from bot.triage.pipeline import triage  # Slow to import, so a mistake is reported first.

    with console.stages() as begin:
        outcome = triage(issue, origin, settings, progress=begin, stop=stop)
    artifacts.write(outcome, out)
    _show(outcome, out)
    return outcome.report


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
