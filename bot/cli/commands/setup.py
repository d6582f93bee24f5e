"""`verdict setup`."""

from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def setup(
    url: Annotated[
        str, typer.Argument(metavar="URL", help="Where GitHub will reach Verdict: https://HOST.")
    ],
    org: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Register it for this organization, not for yourself."),
    ] = None,
    fixes: Annotated[
        bool, typer.Option("--fixes", help="Also ask for write access, for draft pull requests.")
    ] = False,
) -> None:
    """Register the GitHub App and store its credentials."""
    import asyncio

    from bot.cli.console import stoppable
    from bot.cli.setup.flow import register
    from bot.cli.setup.manifest import AppManifest
    from bot.config.settings import Settings
    from bot.github.api.hosts import site_url

    settings = Settings.load()
    public_url = url.rstrip("/").removesuffix("/webhook") if url.count("/") > 2 else url
    manifest = AppManifest(site_url(settings), public_url, org, fixes)
    with stoppable():
        asyncio.run(register(settings, manifest, typer.echo))
