"""`verdict site`."""

from pathlib import Path
from typing import Annotated

import typer

from bot.support.errors import VerdictError

app = typer.Typer()


@app.command()
def site(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the pages go.")],
    shadow: Annotated[
        bool, typer.Option("--shadow", help="Include shadow runs, to read them yourself.")
    ] = False,
) -> None:
    """Export the stored reports as a static site, for GitHub Pages."""
    from bot.config.settings import Settings
    from bot.server.pages.export import export
    from bot.server.pages.site import INDEX, ReportSite
    from bot.server.pages.visibility import recheck_for_export
    from bot.store.database import connected
    from bot.store.reports import Reports

    settings = Settings.load()
    with connected(settings, create=False) as engine:  # Or a wrong folder would empty the site.
        hidden = recheck_for_export(engine, settings, _warn)
        pages = ReportSite(Reports(engine), settings.private_pages, shadow=shadow)
        exported = export(pages, folder)
    count = f"{exported.reports:,} report{'' if exported.reports == 1 else 's'}"
    typer.echo(f"Exported {count}: {folder / INDEX}")
    if not (exported.reports or hidden):
        _warn("There is no report to show. `verdict sweep OWNER/REPO` makes some.")
    if names := exported.untouched:
        more = f" and {len(names) - 5} more" if len(names) > 5 else ""
        raise VerdictError(
            f"Files that you wrote or edited were due to be replaced or removed, and were left: "
            f"{', '.join(names[:5])}{more}. Move them out of {folder}, and export again."
        )


def _warn(text: str) -> None:
    typer.echo(text, err=True)
