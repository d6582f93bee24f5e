"""The `verdict` command. Each subcommand imports what it needs, so that none waits for the rest."""

import atexit
import gc
import io
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.commands import jobs, setup, site, stats, sweep
from bot.github.references import parse_reference
from bot.support.errors import VerdictError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for commands in (setup, sweep, stats, site, jobs):
    app.add_typer(commands.app)


def main() -> None:
    atexit.register(gc.freeze)  # Or Python spends half a second on collecting garbage as it ends.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A report can hold any character.
    try:
        app(prog_name="verdict")
    except VerdictError as error:
        sys.exit(f"verdict: {' '.join(str(error).splitlines())}")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"verdict {version('verdict-triage')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Answer a bug report with a reproduced, twice-verified verdict."""


@app.command()
def run(
    reference: Annotated[
        str | None, typer.Argument(metavar="OWNER/REPO#N", help="An issue on GitHub, or its URL.")
    ] = None,
    repo: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A git repository, tested at HEAD and left untouched."),
    ] = None,
    issue: Annotated[
        Path | None, typer.Option(metavar="FILE", help='Markdown: "# title", then the body.')
    ] = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where the report, the test and the logs go.")
    ] = Path("verdict-report"),
    post: Annotated[
        bool, typer.Option("--post", help="Post the report on the issue. Needs GITHUB_TOKEN.")
    ] = False,
    patch: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also try the test on this diff.")
    ] = None,
    pull: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Also try the test on this pull request's code."),
    ] = None,
) -> None:
    """Triage one issue and write its report.

    \b
    verdict run --repo DIR --issue FILE [--patch FILE]
    verdict run OWNER/REPO#N [--post] [--patch FILE | --pull N]
    """
    if reference and (repo or issue):
        raise VerdictError("Give either OWNER/REPO#N, or --repo and --issue, but not both.")
    if post and not reference:
        raise VerdictError("--post needs an issue on GitHub. Give OWNER/REPO#N, or drop --post.")
    if pull and patch:
        raise VerdictError("Give either --pull or --patch, but not both.")
    if pull and not reference:
        raise VerdictError("--pull needs an issue on GitHub. Give OWNER/REPO#N, or use --patch.")

    from bot.cli.console import stoppable

    with stoppable() as stop:
        if reference:
            named = parse_reference(reference)

            from bot.cli.run_on_github import from_github

            from_github(named, out, stop, post=post, patch=patch, pull=pull)
        elif repo and issue:
            from bot.cli.run import from_files

            from_files(repo, issue, out, stop, patch=patch)
        else:
            raise VerdictError("Name an issue: give OWNER/REPO#N, or both --repo and --issue.")


@app.command()
def doctor(
    repo: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Also install and test its projects."),
    ] = None,
) -> None:
    """Check that this machine can triage, and name the remedy for each failure."""
    from bot.cli.console import stoppable
    from bot.cli.doctor import examine
    from bot.config.settings import Settings

    failed = False
    with stoppable() as stop, closing(examine(Settings.load(), repo, stop)) as findings:
        for finding in findings:
            typer.echo(str(finding))
            failed |= finding.status == "FAIL"
    raise typer.Exit(int(failed))


@app.command()
def serve() -> None:
    """Run the GitHub App: web and worker in one process."""
    _serve(web=True, worker=True)


@app.command()
def web() -> None:
    """Receive webhooks and queue the work."""
    _serve(web=True, worker=False)


@app.command()
def worker() -> None:
    """Triage queued issues and post the reports."""
    _serve(web=False, worker=True)


def _serve(*, web: bool, worker: bool) -> None:
    from bot.config.settings import Settings

    settings = Settings.load()

    from bot.server.main import serve

    serve(settings, web=web, worker=worker)
