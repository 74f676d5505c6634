"""The manual's commands run, its links lead somewhere, and its tables are the recorded results."""

import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest
from typer.main import get_command
from typer.testing import CliRunner

import edge_mtmvis
from edge_mtmvis.cli.app import app
from tests import gestures, motion
from tests.conftest import ROOT
from tests.server.harness import Service

PAGES = [*sorted(ROOT.glob("docs/*.md")), ROOT / "android_demo/README.md"]
VALUES = {"DATA...": "data", "DATA": "data", "MODEL": "model", "BUNDLE...": "bundle", "BUNDLE": "bundle"}
VALUES |= {"NAME": "p9", "SUBJECT": "p9", "ACTIVITY": "walking"}
QUICK = {"train": "--steps 15 --force", "evaluate": "--steps 15", "profile": "--runs 20 --paced-windows 0"}
ELSEWHERE = re.compile(r"ucihar|ssh://|--target (adb|browser)|^live|^install|^worker|0\.0\.0\.0")
"""These need a publisher, a device or a fleet, so here they are only parsed. Other tests have mocks."""


def commands(page):
    """Each command with all of its options, and the first of each set of choices."""
    for block in re.findall(r"```sh\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
        for line in re.findall(r"^edge-mtmvis (.*)$", block, re.MULTILINE):
            words = shlex.split(re.sub(r"\|\S+|[\[\]]", "", line), comments=True)
            yield [VALUES.get(word, word) for word in words]


def parse(words):
    command = get_command(app)
    while hasattr(command, "commands"):
        command, words = command.commands[words[0]], words[1:]
    assert command.make_context("edge-mtmvis", words).params


@pytest.mark.parametrize("page", [page for page in PAGES if any(commands(page))], ids=lambda page: page.stem)
def test_a_pages_commands_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "tests/stored/model-1", "model")
    shutil.copytree(ROOT / "export/vectors/bundle", "bundle")
    (tmp_path / "data").mkdir()
    people = [8, 9] if page.stem in ("evaluation", "reports") else [9]
    motion.write(tmp_path / "data/days.csv", motion.days(people, rounds=1), motion.DAY_HEADER)
    if page.stem == "events":
        gestures.write_clips(tmp_path / "clips")
        gestures.write_clips(tmp_path / "new", ["shake"])
        gestures.write_session(tmp_path / "session.csv", gestures.TAUGHT)
    url = ""
    with ExitStack() as stack:
        for words in commands(page):
            if ELSEWHERE.search(" ".join(words)):
                parse(words)
            elif words[0] == "serve":
                url = stack.enter_context(Service(words[1], "sqlite:///edge-mtmvis.db")).url
            else:
                words = [url if word.startswith("http://") else word for word in words]
                trains_nothing = words[0] == "evaluate" and "--model" in words
                quick = [] if trains_nothing else QUICK.get(words[0], "").split()
                done = CliRunner().invoke(app, words + quick, catch_exceptions=False)
                assert done.exit_code == 0, done.output
                for name, value in re.findall(r"^export (\w+)=(.*)$", done.stdout, re.MULTILINE):
                    monkeypatch.setenv(name, value)


@pytest.mark.parametrize(
    "page",
    [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *ROOT.glob("export/*.md"), *PAGES],
    ids=lambda p: p.stem,
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)$", path.read_text(encoding="utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_the_tables_are_the_recorded_results():
    command = [sys.executable, "-m", "benchmarks.publish", "--check"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def test_every_public_name_can_be_imported():
    assert all(getattr(edge_mtmvis, name).__name__ == name for name in edge_mtmvis.__all__)
