"""The command that sets up an Android device."""

from typer import Typer

app = Typer()
