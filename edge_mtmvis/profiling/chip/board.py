"""Building a C program for a Cortex-M4, and running it on an emulated board that counts instructions."""

import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.errors import InputError
from edge_mtmvis.profiling.local import why_it_failed

HERE = Path(__file__).parent
FLAGS = ["-mcpu=cortex-m4", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard", "-O2", "-fno-math-errno"]
_COMPILER, _SIZE, _EMULATOR = "arm-none-eabi-gcc", "arm-none-eabi-size", "qemu-system-arm"
_LINKING = ["-nostartfiles", "-Wl,--gc-sections", "-T", str(HERE / "board.ld"), "-lm"]
_SHIFT = 7
"""The emulator's clock moves by 2 ** _SHIFT ns for each instruction, whatever that is."""
_TICK_NS = 40
"""The board's timer runs at 25 MHz."""
_TIMEOUT_S = 300


@dataclass(frozen=True)
class Outcome:
    """`lines` are what the program sent. `flash_bytes` and `static_bytes` are of the measured file, with the
    library functions that it needs. `stack_bytes` is the most that was in use."""

    lines: list[NDArray[np.uint32]]
    flash_bytes: int
    static_bytes: int
    stack_bytes: int


def instructions(ticks: int) -> int:
    return round(ticks * _TICK_NS / (1 << _SHIFT))


def _call(folder: Path, *command: str | Path) -> str:
    if not shutil.which(command[0]):
        raise InputError(
            f"The cortex-m4 target needs {command[0]}. On Debian: "
            "apt install gcc-arm-none-eabi libnewlib-arm-none-eabi qemu-system-arm"
        )
    try:
        done = subprocess.run(
            command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=_TIMEOUT_S
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"{command[0]} did not finish in {_TIMEOUT_S} s.") from None
    if done.returncode:
        raise InputError(f"{command[0]} failed: {done.stderr.strip()[-1000:] or why_it_failed(done)}")
    return done.stdout


def tools() -> list[str]:
    """The compiler's and the emulator's names and versions."""
    return [_call(HERE, tool, "--version").partition("\n")[0] for tool in (_COMPILER, _EMULATOR)]


def _footprint(folder: Path, symbols: Sequence[str]) -> tuple[int, int]:
    """The flash and the static RAM of a program that has only `symbols`, and what they need."""
    roots = [f"-Wl,--entry={symbols[0]}", *(f"-Wl,--require-defined={symbol}" for symbol in symbols)]
    _call(folder, _COMPILER, *FLAGS, "measured.o", *roots, *_LINKING, "-o", "alone.elf")
    code, initialised, zeroed = map(int, _call(folder, _SIZE, "alone.elf").splitlines()[1].split()[:3])
    return code + initialised, initialised + zeroed


def emulate(folder: Path, measured: str, symbols: Sequence[str], caller: Path) -> Outcome:
    """Run `caller`, which uses board.h and the `symbols` of the file `measured`. `folder` holds that file,
    and takes what is built."""
    _call(
        folder,
        _COMPILER,
        *FLAGS,
        "-ffunction-sections",
        "-fdata-sections",
        "-c",
        measured,
        "-o",
        "measured.o",
    )
    sources: list[str | Path] = ["-I.", "-I", HERE, HERE / "board.c", caller, "measured.o"]
    _call(folder, _COMPILER, *FLAGS, *sources, "-Wl,--entry=reset", *_LINKING, "-o", "board.elf")
    machine = f"-machine mps2-an386 -nodefaults -display none -icount shift={_SHIFT} -kernel board.elf"
    output = "-chardev file,id=sent,path=sent.txt -semihosting-config enable=on,target=native,chardev=sent"
    _call(folder, _EMULATOR, *machine.split(), *output.split())
    sent = (folder / "sent.txt").read_text(encoding="ascii").splitlines()
    *lines, stack = (np.array([int(word, 16) for word in line.split()], np.uint32) for line in sent)
    return Outcome(lines, *_footprint(folder, symbols), stack.item())
