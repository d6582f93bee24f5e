"""`verdict run`: triage one issue with no server or queue.

Whatever the user can get wrong is checked before the slow work begins. What is slow to import is
imported after that, and a run on files loads nothing of GitHub's API or the database.
"""

import shlex
import threading
from collections.abc import Collection
from pathlib import Path

import typer

from bot.cli import artifacts, console
from bot.cli.changes import GivenChange
from bot.config.options import PATH, ConfigError, RepositoryConfig
from bot.config.settings import Settings
from bot.issue import file as issue_file
from bot.workspace.git import git
from bot.workspace.origin import Origin
from report_formats import terminal
from report_formats.model import Report
from report_formats.screenshots import OPEN_TRACE


def from_files(
    repo: Path, issue: Path, out: Path, stop: threading.Event, *, patch: Path | None = None
) -> None:
    settings = Settings.load()
    snapshot, origin = issue_file.read(issue), Origin.local(repo)
    change = GivenChange.from_file(patch) if patch else None
    artifacts.prepare(out)

    from bot.service.assessment import Assignment, assess

    assignment = Assignment(issue=snapshot, config=_committed_options(repo))
    with console.stages() as begin:
        assessment = assess(assignment, origin, settings, progress=begin, stop=stop, can_wait=False)
    report, files = assessment.proposal.report, assessment.files
    if change:
        report, files = change.tried(assessment, snapshot, origin, settings, stop)
    artifacts.write(report, files, out)
    show(report, files, out)


def _committed_options(repo: Path) -> RepositoryConfig:
    trusted, absent = {"safe.directory": "*"}, 128
    text = git(repo, "cat-file", "blob", f"HEAD:{PATH}", config=trusted, allow=(0, absent))
    try:
        return RepositoryConfig.parse(text.decode(errors="replace"))
    except ConfigError:
        return RepositoryConfig()  # The report will name the mistake.


def show(report: Report, files: Collection[str], out: Path, *, withhold: bool = False) -> None:
    heading, _, rest = terminal.render(report, withhold=withhold).partition("\n")
    typer.echo(err=True)
    typer.secho(heading, bold=True)
    typer.echo(rest)
    typer.echo(f"Report  {out / 'report.html'} (also .md and .json)")
    for name in report.reproduction.files if report.reproduction and not withhold else ():
        typer.echo(f"Test    {out / artifacts.TEST_FOLDER / name}")
    for shot in () if withhold else report.screenshots:
        typer.echo(f"Picture {out / shot.path}")
    if report.reproduction and (trace := report.reproduction.trace) and not withhold:
        typer.echo(f"Trace   {OPEN_TRACE} {shlex.quote(str(out / trace))}")
    for folder in sorted({Path(name).parent for name in files if name not in report.capture_paths}):
        typer.echo(f"Logs    {out / folder}")
