"""Writes the tables and the plot in the docs from benchmarks/results/."""

import re
import sys
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.tables import NAMES, SETS, TABLES, f1_rows, latency_us, mean

ROOT = Path(__file__).parent.parent
PAGES = ROOT / "README.md", ROOT / "docs/benchmarks.md"
_TABLE = re.compile(r"(<!-- table: (.*?) -->\n).*?(<!-- end -->)", re.DOTALL)
_SHAPE_OF = {"ucihar": "2x125", "classyglass": "2x125", "dsads": "15x62"}
_LABEL_AT = {
    "tinierhar": ((-6, -3), "right"),
    "tinyhar": ((6, -3), "left"),
    "deepconvlstm": ((0, -12), "center"),
}
_TIMED_AS = {"random forest": ("forest", "onnx")}


def with_tables(page):
    return _TABLE.sub(
        lambda found: f"{found[1]}{TABLES[found[2]]()}\n{found[3]}", page.read_text(encoding="utf-8")
    )


def plot(path):
    """F1 against latency, for the sets that have a shape that was timed."""
    figure = Figure((9, 3.1), layout="constrained")
    for axes, name in zip(
        figure.subplots(1, 3, sharex=True), (s for s in SETS if s in _SHAPE_OF), strict=True
    ):
        for row in f1_rows():
            timed = latency_us(*_TIMED_AS.get(row["model"], (row["model"], "tflite")), _SHAPE_OF[name])
            if row["set"] == name and timed:
                point, ours = (timed, mean(row["macro_f1"])), row["model"] in ("compact", "fcm-pnn")
                axes.plot(*point, "o", color="#c2410c" if ours else "#475569")
                label = NAMES[row["model"]].strip("*`").partition(" with")[0]
                offset, side = _LABEL_AT.get(row["model"], ((0, 6), "center"))
                axes.annotate(label, point, offset, textcoords="offset points", ha=side, fontsize=8)
        axes.set(title=name, xscale="log", xlabel="µs for a window", xlim=(3, 30000))
        axes.margins(y=0.18)
        axes.spines[["top", "right"]].set_visible(False)
    figure.supylabel("Macro-F1 on new people", fontsize=10)
    figure.savefig(path, dpi=110)


def check():
    if stale := [page.name for page in PAGES if with_tables(page) != page.read_text(encoding="utf-8")]:
        sys.exit(
            f"The tables in {' and '.join(stale)} are not the results. Run: python -m benchmarks.publish"
        )


def write():
    for page in PAGES:
        page.write_text(with_tables(page), encoding="utf-8")
    plot(ROOT / "docs/images/accuracy-latency.png")


if __name__ == "__main__":
    if "--check" in sys.argv:
        check()
    else:
        write()
