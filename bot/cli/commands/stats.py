"""`verdict stats`."""

from typing import Annotated

import typer

from bot.github.references import parse_repository
from bot.support.errors import VerdictError

app = typer.Typer()


@app.command()
def stats(
    repository: Annotated[
        str | None, typer.Argument(metavar="[OWNER/REPO]", help="By default, every repository.")
    ] = None,
) -> None:
    """Show how each repository's verdicts turned out."""
    name = parse_repository(repository)[0] if repository else None

    from bot.cli.sweep.scorecard import show_scorecard
    from bot.config.settings import Settings
    from bot.store.database import connected
    from bot.store.reports import Reports

    with connected(Settings.load(), create=False) as engine:
        reports = Reports(engine)
        known = reports.repositories()
        if not (chosen := [it for it in known if not name or it.full_name.lower() == name.lower()]):
            raise VerdictError(
                f"No report{f' of {name}' if name else ''} is stored. "
                f"`verdict sweep {name or 'OWNER/REPO'} --closed` makes some."
            )
        for each in chosen:
            show_scorecard(reports, each)
