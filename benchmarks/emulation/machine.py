"""Debian's arm64 Python with PyPI's aarch64 wheels, in a folder, under qemu-user. It needs no root."""

import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

CPUS = {
    "cortex-a53": (0xD03, "fp asimd aes pmull sha1 sha2 crc32 cpuid"),
    "cortex-a76": (0xD0B, "fp asimd aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm asimddp"),
}
"""Each core's part number and features. The engines choose their kernels by them."""
TOOLS = ("qemu-aarch64", "cc", "apt-get", "dpkg-deb")
DEBS = ("python3-minimal", "libpython3-stdlib", "libstdc++6")
WHEELS = ("numpy", "onnxruntime", "ai-edge-litert", "pydantic")
"""In the versions that the host has, so that only the processor differs."""
ROOT = Path(__file__).parent.parent.parent


def _run(*command):
    subprocess.run([*map(str, command)], check=True, stdout=sys.stderr)


def _unpack_debian(root):
    """apt uses the host's sources, with lists and an empty status of its own."""
    with tempfile.TemporaryDirectory() as scratch:
        for folder in ("lists/partial", "archives/partial"):
            Path(scratch, folder).mkdir(parents=True)
        Path(scratch, "status").touch()
        settings = {
            "APT::Architecture": "arm64",
            "APT::Architectures": "arm64",
            "Dir::State": scratch,
            "Dir::State::status": f"{scratch}/status",
            "Dir::Cache": scratch,
        }
        apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
        _run(*apt, "update")
        _run(*apt, "install", "--download-only", "--no-install-recommends", *DEBS)
        for package in Path(scratch, "archives").glob("*.deb"):
            _run("dpkg-deb", "--extract", package, root)
    if not (root / "lib").exists():
        (root / "lib").symlink_to("usr/lib")


class Machine:
    def __init__(self, folder, cpu):
        if missing := [tool for tool in TOOLS if not shutil.which(tool)]:
            sys.exit(f"This needs Debian with qemu-user and gcc. Not found: {', '.join(missing)}.")
        self.cpu, self._root, self._plugin = cpu, folder / "arm64", folder / "count.so"
        self._python, self._wheels = self._root / "usr/bin/python3", self._root / "wheels"
        if not (unpacked := self._root / "unpacked").exists():
            _unpack_debian(self._root)
            unpacked.touch()
        self._install_wheels()
        self._describe_cpu()
        about = subprocess.run(["qemu-aarch64", "--version"], capture_output=True, text=True, check=True)
        self.qemu = re.search(r"version ([\d.]+)", about.stdout)[1]
        api = f"-DAPI_VERSION={1 if int(self.qemu.partition('.')[0]) < 9 else 2}"
        _run("cc", "-O2", "-shared", "-fPIC", api, Path(__file__).with_name("count.c"), "-o", self._plugin)

    def _install_wheels(self):
        _run(
            *(sys.executable, "-m", "uv", "--quiet", "pip", "install", "--only-binary=:all:"),
            f"--python={sys.executable}",
            f"--python-version={self._python.resolve().name.removeprefix('python')}",
            f"--python-platform=aarch64-manylinux_{platform.libc_ver()[1].replace('.', '_')}",
            f"--target={self._wheels}",
            *(f"{name}=={version(name)}" for name in WHEELS),
        )

    def _describe_cpu(self):
        """qemu 7 shows the guest the host's /proc/cpuinfo, on which both engines crash."""
        part, features = CPUS[self.cpu]
        core = (
            f"Features\t: {features}\nCPU implementer\t: 0x41\nCPU architecture: 8\n"
            f"CPU variant\t: 0x0\nCPU part\t: {part:#x}\nCPU revision\t: 4\n\n"
        )
        (self._root / "proc").mkdir(exist_ok=True)
        cores = (f"processor\t: {number}\n{core}" for number in range(os.cpu_count()))
        (self._root / "proc/cpuinfo").write_text("".join(cores))

    def python(self, *arguments):
        """Run Arm's Python. Returns the instructions that it had run at each `os.getppid()`."""
        qemu = ["qemu-aarch64", "-cpu", self.cpu, "-L", self._root, "-plugin", self._plugin]
        paths = {"PYTHONHOME": str(self._root / "usr"), "PYTHONPATH": f"{ROOT}:{self._wheels}"}
        done = subprocess.run(
            [*qemu, self._python, "-s", *arguments],
            env={**os.environ, **paths, "PYTHONHASHSEED": "0", "OMP_NUM_THREADS": "1"},
            stdout=subprocess.PIPE,
            check=True,
        )
        return [*map(int, done.stdout.split())]
