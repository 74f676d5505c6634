"""The options that say how to read DATA, for every command that takes it."""

from typing import Annotated, Any

from typer import Option

import edge_mtmvis as api
from edge_mtmvis.cli.options import option_group


@option_group
def reads_data(
    given: dict[str, Any],
    acc_unit: Annotated[str | None, Option(help="m/s2, g or mg, where the data does not say.")] = None,
    gyro_unit: Annotated[str | None, Option(help="rad/s or deg/s, where the data does not say.")] = None,
) -> dict[str, Any]:
    """The command gets `data` and `units` as the Python API takes them."""
    return {"data": given["data"] or None, "units": api.Units(acc_unit, gyro_unit)}
