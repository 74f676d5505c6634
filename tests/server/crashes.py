"""Many devices upload and download while the server and its workers are killed at random."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil

from edge_mtmvis import BundleError, ServerAwayError
from tests.server.harness import Service, varied

AT_ONCE = 8
PATIENCE_S = 600


def persistently(call, *arguments):
    deadline = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline:
        with suppress(ServerAwayError):
            return call(*arguments)
        time.sleep(0.3)
    raise TimeoutError("The server did not come back.")


def live(client, number, stages, count, events):
    """One device. It sends without waiting for results, so its stages queue up behind each other."""
    rng = random.Random(number)
    for place in range(count):
        body = varied(stages[place % len(stages)], [number, place])
        for _ in range(2 if rng.random() < 0.1 else 1):
            persistently(client.send, f"stage-{place}", body)
            events.append("sent")
        events.append("acknowledged")
        try:
            persistently(client.download, ["onnx", "tflite"])
            events.append("downloads")
        except BundleError:
            events.append("torn")
        if place % 3 == 2:
            client.change(f"stage-{place}", PATIENCE_S)
    results = [client.change(f"stage-{place}", PATIENCE_S) for place in range(count)]
    newest = persistently(client.versions)[0]
    in_order = [(r.state, r.version) for r in results] == [("applied", n + 1) for n in range(count)]
    events.extend(["applied_once"] * count * (in_order and newest.stages == newest.version == count))


def survive(model, database, stages, devices, stages_each, kills, workers):
    """Counts of what happened. Every acknowledged stage should be `applied_once`, and none `torn`."""
    rng, events = random.Random(0), []
    moments = sorted(rng.randrange(1, devices * stages_each) for _ in range(kills))
    with Service(model, database, "--workers", workers) as service, ThreadPoolExecutor(AT_ONCE) as pool:
        clients = service.clients(f"device {number}" for number in range(devices))
        lives = [pool.submit(live, c, n, stages, stages_each, events) for n, c in enumerate(clients)]
        for kill, moment in enumerate(moments):
            while events.count("acknowledged") < moment and not all(life.done() for life in lives):
                time.sleep(0.05)
            time.sleep(rng.random() / 3)
            children = service.process.children()
            for victim in (
                [service.process, *children] if kill % 2 else rng.sample(children, len(children))[:1]
            ):
                with suppress(psutil.NoSuchProcess):
                    victim.kill()
            events.append("kills")
            if kill % 2:
                service.process.wait()
                service.start()
        for life in lives:
            life.result()
    return {"torn": 0, "applied_once": 0, **Counter(events)}
