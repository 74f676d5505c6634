"""Each platform that the README names can install the package from wheels alone."""

import os
import subprocess
import sys

import pytest

from tests.conftest import ROOT

# The README's name, uv's name, the newest Python, and whether LiteRT and the extras are there.
PLATFORMS = [
    ("Linux", "x86_64-manylinux_2_28", "3.14", True),
    ("Linux", "aarch64-manylinux_2_28", "3.14", True),
    ("Apple silicon", "aarch64-apple-darwin", "3.14", True),
    ("Windows", "x86_64-pc-windows-msvc", "3.14", True),
    ("Intel Mac", "x86_64-apple-darwin", "3.13", False),
]


def resolved(platform, python, *options):
    target = "--python-platform", platform, "--python-version", python, "--only-binary", ":all:"
    done = subprocess.run(
        [sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml", *target, *options],
        cwd=ROOT,
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return {line.partition("==")[0] for line in done.stdout.splitlines()}


@pytest.mark.parametrize(("name", "platform", "newest", "whole"), PLATFORMS)
def test_the_install_resolves(name, platform, newest, whole):
    assert name in " ".join((ROOT / "README.md").read_text("utf-8").split())
    for python in ("3.11", newest):
        packages = resolved(platform, python)
        assert "onnxruntime" in packages
        assert ("ai-edge-litert" in packages) == whole
    if whole:
        assert "torch" in resolved(platform, "3.11", "--extra", "all")
