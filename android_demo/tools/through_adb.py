"""Runs an edge-mtmvis command, with the real adb, on a fake device whose app is the Java test.

Each request goes out as a line, `ACTIVITY BASE64`, and its reply comes back as a line. The last line out is
`exit STATUS BASE64`, with what the command printed.
"""

import base64
import os
import subprocess
import sys
import tempfile

from tests.fake_android import AdbServer, FakeDevice


def app(activity, request):
    print(activity, base64.b64encode(request).decode(), flush=True)
    return base64.b64decode(input())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, AdbServer(home) as server, server.plugged(FakeDevice(app)):
        done = subprocess.run(
            [sys.executable, "-m", "edge_mtmvis", *sys.argv[1:]],
            env=os.environ | server.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
    print("exit", done.returncode, base64.b64encode(done.stderr if done.returncode else done.stdout).decode())
