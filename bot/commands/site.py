"""`verdict site`."""

import typer

app = typer.Typer()
