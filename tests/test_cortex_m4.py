"""`profile --target cortex-m4`, with the real compiler and emulator."""

import json

import pytest
from typer.testing import CliRunner

import edge_mtmvis
from edge_mtmvis.bundle.manifest import FileEntry
from edge_mtmvis.bundle.storage import Bundle, read_sources
from edge_mtmvis.cli.app import app
from edge_mtmvis.disk.checksum import sha256
from edge_mtmvis.errors import BundleError, InputError
from edge_mtmvis.exporting.c.sources import c_sources
from edge_mtmvis.profiling.chip import board
from tests.c_host import float_graph
from tests.conftest import ROOT

KNOWN_WORK = """
const char flash[5000] = {1};
char ram[3000];
void work(int rounds) {
    volatile char stack[2000];
    stack[0] = ram[0];
    __asm__ volatile("1: nop\\n nop\\n subs %0, #1\\n bne 1b" : "+r"(rounds) : : "cc");
}
"""
CALLER = """
#include "board.h"
void work(int);
void run(void) {
    uint32_t start = ticks();
    work(25000);
    uint32_t taken = ticks() - start;
    send(&taken, 1);
}
"""


def write_with_sources(bundle, sources, folder):
    listed = {kind: FileEntry(sha256=sha256(text), size_bytes=len(text)) for kind, text in sources.items()}
    manifest = bundle.manifest.model_copy(update={"files": bundle.manifest.files | listed})
    Bundle(manifest, bundle.files, sources).write(folder)


@pytest.fixture(scope="module")
def bundles(trained_model, tmp_path_factory):
    folders = {precision: tmp_path_factory.mktemp(precision) for precision in ("fp32", "int8")}
    for precision, folder in folders.items():
        edge_mtmvis.export(trained_model, folder, formats=["c"], precision=precision)
    return folders


def test_the_board_measures_a_known_program(tmp_path):
    (tmp_path / "work.c").write_text(KNOWN_WORK)
    (tmp_path / "caller.c").write_text(CALLER)
    outcome = board.emulate(tmp_path, "work.c", ["work", "flash"], tmp_path / "caller.c")
    assert 100_000 <= board.instructions(outcome.lines[0].item()) < 100_020
    assert 5000 < outcome.flash_bytes < 5100
    assert 3000 <= outcome.static_bytes < 3010
    assert 2000 <= outcome.stack_bytes < 2100


def test_it_reports_counts_and_sizes_and_holds_them_to_budgets(bundles):
    budgets = ["--max-instructions", "10k", "--max-flash", "1MB", "--max-ram", "1kB"]
    command = ["profile", *map(str, bundles.values()), "--target", "cortex-m4", "--json", *budgets]
    done = CliRunner().invoke(app, command, catch_exceptions=False)
    report = json.loads(done.stdout)
    fp32, int8 = report["results"]
    assert done.exit_code == 1
    assert [breach.split("; ")[1] for breach in report["over_budget"]] == 2 * [
        "--max-instructions is 10,000.",
        "--max-ram is 1,000.",
    ]
    assert fp32["max_error"] < 1e-4
    assert int8["instructions"] < fp32["instructions"]
    assert int8["flash_bytes"] < 0.7 * fp32["flash_bytes"]
    assert not [name for name in fp32 if name.endswith(("_us", "_ms"))]


def test_a_model_with_a_state_is_checked_window_after_window(tmp_path):
    bundle = Bundle.read(ROOT / "export/vectors/routines/bundle")
    write_with_sources(bundle, c_sources(bundle.manifest, float_graph(bundle.files["onnx"]), {}), tmp_path)
    done = CliRunner().invoke(app, ["profile", str(tmp_path), "--target", "cortex-m4"])
    assert done.exit_code == 0
    assert "not a time" in done.stdout and float(done.stdout.split()[-1]) < 1e-4


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [(b"return x * x;", b"return fabsf(x);", "an output is"), (b"(1 - SWITCH_CHANCE)", b"0", "the filter's")],
)
def test_wrong_answers_are_refused(right, wrong, message, bundles, tmp_path):
    sources = read_sources(bundles["fp32"])
    sources["c"] = sources["c"].replace(right, wrong)
    write_with_sources(Bundle.read(bundles["fp32"]), sources, tmp_path)
    with pytest.raises(BundleError, match=message):
        edge_mtmvis.profile(tmp_path, target="cortex-m4")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_p95": "1ms"}, "measures no time"),
        ({"threads": 2}, "measures no time"),
        ({"max_ram": "lots"}, "takes a number"),
        ({"target": "local", "max_flash": "48kB"}, "cortex-m4 only"),
    ],
)
def test_options_that_cannot_apply_are_refused(options, message, bundles):
    with pytest.raises(InputError, match=message):
        edge_mtmvis.profile(bundles["fp32"], **{"target": "cortex-m4", **options})


def test_it_says_what_is_missing(bundle, bundles, monkeypatch):
    with pytest.raises(InputError, match="has no C"):
        edge_mtmvis.profile(bundle, target="cortex-m4")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="apt install gcc-arm-none-eabi"):
        edge_mtmvis.profile(bundles["fp32"], target="cortex-m4")
