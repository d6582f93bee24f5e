"""`verdict sweep`."""

from typing import Annotated

import typer

from bot.support.errors import VerdictError

app = typer.Typer()


@app.command()
def sweep(
    repository: Annotated[
        str, typer.Argument(metavar="OWNER/REPO", help="A repository on GitHub, or its URL.")
    ],
    post: Annotated[
        bool, typer.Option("--post", help="Post the reports and set labels. Needs GITHUB_TOKEN.")
    ] = False,
    again: Annotated[
        bool, typer.Option("--again", help="Triage anew even the issues that have not changed.")
    ] = False,
    closed: Annotated[
        bool,
        typer.Option(
            "--closed",
            help="Score the closed issues, each at the commit of its day. Posts nothing.",
        ),
    ] = False,
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="With --closed, only the newest N.")
    ] = None,
) -> None:
    """Triage a repository's open issues. Run it again to resume."""
    if closed and post:
        raise VerdictError("Reports on closed issues are never posted. Drop --post or --closed.")
    if limit and not closed:
        raise VerdictError("--limit is for closed issues. Add --closed, or drop --limit.")

    from bot.cli.console import stoppable
    from bot.config.settings import Settings

    settings = Settings.load()
    with stoppable():
        from bot.cli.sweep import sweep

        if closed:
            is_whole = sweep.sweep_closed(repository, settings, again=again, limit=limit)
        else:
            is_whole = sweep.sweep(repository, settings, post=post, again=again)
        if not is_whole:
            raise typer.Exit(1)
