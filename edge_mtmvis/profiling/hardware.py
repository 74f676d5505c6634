"""Names the machine that it runs on. As a program, it also lists the engines."""

import json
import os
import platform
import sys
from functools import cache
from pathlib import Path

import cpuinfo

from edge_mtmvis.bundle.storage import FORMATS
from edge_mtmvis.errors import InputError
from edge_mtmvis.runtime.engines import runnable

_BOARD = Path("/proc/device-tree/model")
"""Where Linux names a board such as a Raspberry Pi."""


@cache
def hardware_name() -> str:
    board = _BOARD.read_text(encoding="utf-8").strip("\0\n") if _BOARD.exists() else ""
    processor = cpuinfo.get_cpu_info().get("brand_raw", "unnamed processor")
    system = f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}"
    return ", ".join(filter(None, (board, processor, system)))


if __name__ == "__main__":
    try:
        print(json.dumps([hardware_name(), runnable(FORMATS)]))
    except InputError as error:
        sys.exit(str(error))
