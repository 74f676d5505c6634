"""A private adb server, and devices on loopback that speak adb's wire protocol to it."""

import os
import queue
import shlex
import shutil
import socket
import struct
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

from edge_mtmvis.profiling.adb import PACKAGE, PROTOCOL

_HEADER = struct.Struct("<4s5I")
_VERSION, _MAX_PAYLOAD = 0x01000000, 4096
PROPERTIES = {
    "ro.product.manufacturer": "Acme",
    "ro.product.model": "Glasses 2",
    "ro.board.platform": "sdm710",
    "ro.build.version.release": "8.1.0",
    "ro.product.cpu.abi": "arm64-v8a",
}


class AdbServer:
    """`environment` leads adb to this server, which looks for no USB device, emulator or mDNS service."""

    def __init__(self, home):
        assert shutil.which("adb"), "These tests need adb: apt install adb"
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.environment = {
            "ADB_SERVER_SOCKET": f"tcp:{self.port}",
            "ANDROID_SERIAL": "",
            "HOME": str(home),
            **dict.fromkeys(("ADB_USB", "ADB_EMU", "ADB_MDNS", "ADB_LOCAL_TRANSPORT_MAX_PORT"), "0"),
        }

    def __enter__(self):
        self._process = subprocess.Popen(
            ["adb", "server", "nodaemon"], env=os.environ | self.environment, stderr=subprocess.DEVNULL
        )
        while self._process.poll() is None:
            with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", self.port)):
                return self
            time.sleep(0.02)
        raise RuntimeError("The adb server did not start.")

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def run(self, *arguments):
        environment = os.environ | self.environment
        return subprocess.run(["adb", *arguments], env=environment, capture_output=True, text=True).stdout

    @contextmanager
    def plugged(self, device):
        threading.Thread(target=device.serve, daemon=True).start()
        # For a device that does not authorise it, `adb connect` waits ten seconds.
        with subprocess.Popen(
            ["adb", "connect", device.serial], env=os.environ | self.environment, stdout=subprocess.DEVNULL
        ) as connecting:
            state, deadline = "device" if device.authorised else "unauthorized", time.monotonic() + 30
            while f"{device.serial}\t{state}" not in self.run("devices"):
                assert time.monotonic() < deadline, "The fake device did not connect."
            connecting.kill()
        try:
            yield device
        finally:
            self.run("disconnect", device.serial)
            device.listener.close()


class FakeDevice:
    """`app(activity, request)` gives the app's reply; with None for `app`, it is not installed.

    `services` lists all that adb asked for: shell commands, sockets and reverse forwards.
    """

    def __init__(self, app, authorised=True):
        self.app, self.authorised, self.protocol = app, authorised, PROTOCOL
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.serial = f"127.0.0.1:{self.listener.getsockname()[1]}"
        self.services, self._sockets, self._lock = [], {}, threading.Lock()

    def _send(self, command, first, second, payload=b""):
        magic = int.from_bytes(command, "little") ^ 0xFFFFFFFF
        with self._lock, suppress(OSError):
            self._link.sendall(
                _HEADER.pack(command, first, second, len(payload), sum(payload), magic) + payload
            )

    def serve(self):
        self._link, _ = self.listener.accept()
        self._link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        inboxes = {}
        with self._link, self._link.makefile("rb") as wire, suppress(ConnectionError):
            while header := wire.read(_HEADER.size):
                command, first, _, size, *_ = _HEADER.unpack(header)
                payload = wire.read(size)
                if command == b"CNXN" and self.authorised:
                    self._send(b"CNXN", _VERSION, _MAX_PAYLOAD, b"device::features=shell_v2")
                elif command == b"CNXN" or (command == b"AUTH" and first == 2):
                    self._send(b"AUTH", 1, 0, bytes(20))  # A challenge, and no signature will do.
                elif command == b"OPEN":
                    inboxes[first] = queue.Queue()
                    arguments = first, payload.rstrip(b"\0").decode(), inboxes[first]
                    threading.Thread(target=self._open, args=arguments, daemon=True).start()
                elif command == b"WRTE":
                    self._send(b"OKAY", first, first)
                    inboxes[first].put(payload)

    def _open(self, stream, service, inbox):
        self.services.append(service)
        kind, _, rest = service.partition(":")
        if kind == "localabstract" and self.services.count(service) == 1:  # The app is slow to start.
            return self._send(b"CLSE", 0, stream)
        self._send(b"OKAY", stream, stream)
        if kind == "localabstract":
            self._send(b"WRTE", stream, stream, bytes([self.protocol]))
            request = b""
            while len(request) < 4 + int.from_bytes(request[:4]):
                request += inbox.get()
            reply = self.app(self._sockets.pop(rest), request)
        elif kind == "reverse":
            reply = b"OKAY"
        else:
            output = self._shell(shlex.split(rest)).encode()
            reply = struct.pack("<BI", 1, len(output)) + output + struct.pack("<BIB", 3, 1, 0)
        for start in range(0, len(reply), _MAX_PAYLOAD):
            self._send(b"WRTE", stream, stream, reply[start : start + _MAX_PAYLOAD])
        return self._send(b"CLSE", stream, stream)

    def _shell(self, command):
        match command:
            case ["getprop"]:
                return "".join(f"[{name}]: [{value}]\n" for name, value in PROPERTIES.items())
            case ["pm", "list", "packages", _]:  # As on a Samsung phone with Secure Folder.
                return "java.lang.SecurityException: Shell does not have permission to access user 150\n"
            case ["pm", "list", "packages", "--user", "0", _]:
                return f"package:{PACKAGE}.other\n" + f"package:{PACKAGE}\n" * bool(self.app)
            case ["am", "start", "-W", "-n", component, "--es", "socket", name]:
                self._sockets[name] = component.replace("/", "")
                return f"Starting: Intent {{ cmp={component} }}\nStatus: ok\nComplete\n"
        return f"/system/bin/sh: {command[0]}: not found\n"
