"""No command replaces a file that it did not write, or leaves temporary files for good."""

import os
import subprocess
import sys
import time

import pytest

import edge_mtmvis
from edge_mtmvis import InputError
from edge_mtmvis.demo.run import run_demo
from edge_mtmvis.disk.atomic import replacing, write_atomically
from edge_mtmvis.runtime.table import save_csv
from tests import motion
from tests.conftest import ROOT

WRITER = """
import sys
from pathlib import Path
from edge_mtmvis.disk.atomic import replacing
with replacing(Path(sys.argv[1])) as draft:
    draft.write_text("half")
    print(flush=True)
    input()
"""


def hidden(folder):
    return list(folder.glob(".writing-*"))


def test_the_next_write_deletes_a_killed_commands_draft_but_not_a_running_ones(tmp_path):
    command = [sys.executable, "-c", WRITER, tmp_path / "theirs"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        write_atomically(tmp_path / "mine", b"1")
        assert len(hidden(tmp_path)) == 1
        writer.kill()
    write_atomically(tmp_path / "mine", b"2")
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]


def test_a_write_within_a_write_spares_its_draft(tmp_path):
    with replacing(tmp_path / "outer") as draft:
        draft.write_text("whole")
        write_atomically(tmp_path / "inner", b"")
    assert (tmp_path / "outer").read_text() == "whole"


def test_drafts_of_earlier_releases_go_and_a_users_hidden_folders_stay(tmp_path):
    for name in (".writing-k2_x9abc/draft", ".writing-my_novel/chapter", ".writing-tips/draft"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text("text")
    write_atomically(tmp_path / "out", b"")
    assert {path.name for path in hidden(tmp_path)} == {".writing-my_novel", ".writing-tips"}


def test_a_terminated_command_cleans_up_at_once(tmp_path):
    data = motion.write(tmp_path / "data.csv", motion.rows(["walking"], seconds=600))
    (tmp_path / "tmp").mkdir()
    arguments = ["predict", ROOT / "export/vectors/bundle", data, "--out", tmp_path / "out.csv"]
    environment = {**os.environ, "TMPDIR": str(tmp_path / "tmp")}
    with subprocess.Popen([sys.executable, "-m", "edge_mtmvis", *arguments], env=environment) as command:
        while command.poll() is None and not list(tmp_path.glob(".writing-*/draft")):
            time.sleep(0.002)
        command.terminate()
    assert command.returncode > 0
    assert {path.name for path in tmp_path.rglob("*")} == {"data.csv", "tmp"}


@pytest.mark.parametrize("suffix", ["png", "SVG", "pdf"])
def test_a_plot_replaces_only_a_plot(tmp_path, suffix):
    data = motion.write(
        tmp_path / "data.csv", motion.rows(["walking"], seconds=5, streams=motion.STREAMS[:1])
    )
    plot = tmp_path / f"figure.{suffix}"
    for _ in range(2):
        edge_mtmvis.inspect(data, plot=plot)
    plot.write_text("my figure")
    with pytest.raises(InputError, match="is not a plot"):
        edge_mtmvis.inspect(data, plot=plot)
    assert plot.read_text() == "my figure"


def test_predictions_replace_only_predictions(tmp_path):
    for _ in range(2):
        save_csv([], tmp_path / "out.csv")
    with pytest.raises(InputError, match="does not hold predictions"):
        save_csv([], motion.write(tmp_path / "out.csv", motion.rows(seconds=1)))


@pytest.mark.parametrize("name", ["model/model.json", "bundle/manifest.json", "data/others.parquet"])
def test_the_demo_leaves_a_projects_own_files_alone(tmp_path, name):
    (tmp_path / name).parent.mkdir()
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="not from an earlier demo"):
        run_demo(tmp_path)
    assert [path.read_text() for path in tmp_path.rglob("*.*")] == ["mine"]
