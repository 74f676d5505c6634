"""Arguments and options that several commands take. Nothing heavy is imported, so --help is quick."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

DataPaths = Annotated[
    list[Path], Argument(metavar="DATA...", help="CSV or Parquet files, folders or zips.", show_default=False)
]
ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A folder that `train` wrote.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON value and nothing else.")]
AccUnit = Annotated[str | None, Option(help="m/s2, g or mg, where the data does not say.")]
GyroUnit = Annotated[str | None, Option(help="rad/s or deg/s, where the data does not say.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same model.")]
Network = Annotated[Literal["compact", "paper"], Option(help="`paper` works on raw samples, for comparison.")]
Window = Annotated[float, Option("--window", metavar="SECONDS", help="Windows overlap by half.")]
ViewBy = Annotated[Literal["position", "sensor"], Option(help="What the network treats as one view.")]
FreeOrientation = Annotated[
    list[str] | None,
    Option(metavar="VIEW", help="A device that is carried any way round, or `all`. May be repeated."),
]
Steps = Annotated[int | None, Option(help="Training steps. By default 300 to 2,000, by the amount of data.")]
Engine = Annotated[Literal["onnx", "tflite"] | None, Option(help="By default, chosen from those installed.")]
