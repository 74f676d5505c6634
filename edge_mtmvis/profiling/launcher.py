"""What `ssh` gives the remote Python on standard input, followed by a call of `launch`.

It may meet an old Python, which must get as far as the version check.
"""

import base64
import io
import os
import select
import subprocess
import sys
import tempfile
import zipfile


def launch(archive: bytes, module: str, argument: str) -> None:
    """Unpack a zip in base 64, run one of its modules, and remove it all, however that ends."""
    found = sys.version_info[:2]
    if found < (3, 11):
        sys.exit(f"{sys.executable} is Python {found[0]}.{found[1]}, and 3.11 or later is needed.")
    with tempfile.TemporaryDirectory(prefix="edge-mtmvis-") as folder:
        zipfile.ZipFile(io.BytesIO(base64.b64decode(archive))).extractall(folder)
        contained = {"PYTHONDONTWRITEBYTECODE": "1", "TMPDIR": folder, "XDG_CACHE_HOME": folder}
        environment = {**os.environ, **contained, "PYTHONPATH": folder}
        with subprocess.Popen([sys.executable, "-m", module, argument], cwd=folder, env=environment) as child:
            # With no terminal there is no hang-up signal: a lost connection shows as an error on the output.
            output = select.poll()
            output.register(sys.stdout, 0)
            while child.poll() is None:
                if output.poll(200):
                    child.kill()
                    child.wait()
    sys.exit(child.returncode if child.returncode >= 0 else 128 - child.returncode)
