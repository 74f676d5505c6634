"""Third-party browser code. It comes from npm by web/package-lock.json, and we serve it ourselves.

Building a wheel runs this too, so it imports nothing from outside the standard library.
"""

import shutil
import subprocess
import tempfile
from pathlib import Path

from edge_mtmvis.errors import InputError

MODULES = {
    "@litertjs/core": "@litertjs/core/dist/index.js",
    "@litertjs/wasm-utils": "@litertjs/wasm-utils/dist/index.js",
    "d3-dsv": "d3-dsv/dist/d3-dsv.mjs",
    "fflate": "fflate/esm/browser.js",
    "idb-keyval": "idb-keyval/dist/index.js",
    "uqr": "uqr/dist/index.mjs",
}
"""The file of each package that our code imports."""
ENGINES = [
    f"@litertjs/core/wasm/litert_wasm_{build}.{ending}"
    for build in ("internal", "compat_internal")
    for ending in ("js", "wasm")
]
"""A browser fetches one of the two builds: `compat` if it has no relaxed SIMD."""
SERVED = [*MODULES.values(), *ENGINES]
_TERMS = [
    "@litertjs/core/package.json",
    "d3-dsv/LICENSE",
    "fflate/LICENSE",
    "idb-keyval/LICENCE",
    "uqr/LICENSE",
]
LOCK = "package-lock.json"
_TIMEOUT_S = 300


def fetch(web: Path, out: Path) -> None:
    """Make the folder `out`, whole or not at all. npm checks each package against the lock's checksum."""
    if not (npm := shutil.which("npm")):
        raise InputError(
            "The browser's engine, LiteRT.js, is fetched once with npm, which is not on the PATH. "
            "Install Node.js, or a wheel of edge-mtmvis that was built where npm is."
        )
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent) as scratch:
        for name in ("package.json", LOCK):
            shutil.copy(web / name, scratch)
        command = [npm, "ci", "--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
        try:
            subprocess.run(command, cwd=scratch, capture_output=True, check=True, timeout=_TIMEOUT_S)
        except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
            said = " ".join((error.stderr or b"it took too long").decode(errors="replace").split()[:60])
            raise InputError(f"npm could not fetch the browser's engine: {said}") from None
        chosen = Path(scratch, "chosen")
        for name in (*SERVED, *_TERMS):
            (chosen / name).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, "node_modules", name).rename(chosen / name)
        if not out.exists():  # Another process may have fetched it meanwhile.
            chosen.rename(out)
