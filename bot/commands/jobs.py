"""`verdict jobs`."""

import typer

app = typer.Typer()
