"""The commands that look at recordings, or fetch them."""

from typer import Typer

app = Typer()
