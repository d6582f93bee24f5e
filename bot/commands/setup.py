"""`verdict setup`."""

import typer

app = typer.Typer()
