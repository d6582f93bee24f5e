"""`verdict sweep`."""

from typing import Annotated

import typer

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
) -> None:
    """Triage a repository's open issues. Run it again to resume."""
    from bot.cli.console import stoppable
    from bot.config.settings import Settings

    settings = Settings.load()
    with stoppable():
        from bot.cli.sweep import sweep

        if not sweep.sweep(repository, settings, post=post, again=again):
            raise typer.Exit(1)
