"""What the runtime adds to the engine: a stream fed in several ways, and `predict` beside the forest."""

import tempfile
import time
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np

from benchmarks.common import parser, report, write_table
from benchmarks.latency import SHAPES, medians, noise
from benchmarks.peers import forest
from edge_mtmvis import Recognizer
from edge_mtmvis.evaluation.splits import by_people
from edge_mtmvis.exporting.export import build_bundle
from edge_mtmvis.recordings.cutting import cut_recordings
from edge_mtmvis.recordings.loading import load_dataset, read_all
from edge_mtmvis.training.fit import fit

HOPS = 4200


def pusher(recognizer, density=1, chunk=None):
    """Each call pushes the next hop of every stream: jittered readings, `density` to a sample.

    They come `chunk` at a time, or all at once. Single readings are plain numbers, as a callback has them.
    """
    layout, stream, rng = recognizer.manifest.layout, recognizer.stream(), np.random.default_rng(0)
    size = density * layout.hop_samples
    ticks = np.arange(HOPS * size).reshape(HOPS, size)
    clocks = [
        list((ticks + rng.uniform(0, 0.4, ticks.shape)) / density / layout.rate_hz) for _ in layout.streams
    ]
    xyz, hops = rng.normal(5, 1, (size, 3)).astype(np.float32), count()
    feeds = [(spec.sensor, clock, spec.view) for spec, clock in zip(layout.streams, clocks, strict=True)]
    readings = xyz.tolist()

    def whole():
        hop = next(hops)
        for sensor, clock, view in feeds:
            stream.push(sensor, clock[hop], xyz, view)

    def in_chunks():
        hop = next(hops)
        for low in range(0, size, chunk):
            for sensor, clock, view in feeds:
                stream.push(sensor, clock[hop][low : low + chunk], xyz[low : low + chunk], view)

    def singly():
        hop = next(hops)
        due = [(sensor, clock[hop].tolist(), view) for sensor, clock, view in feeds]
        for row, reading in enumerate(readings):
            for sensor, time_s, view in due:
                stream.push(sensor, time_s[row], reading, view)

    return {None: whole, 1: singly}.get(chunk, in_chunks)


def streams():
    for shape, sizes in SHAPES.items():
        dataset = noise(*sizes)
        bundle = build_bundle(fit(dataset, steps=20))[0]
        for engine in bundle.files:
            recognizer = Recognizer(bundle, engine)
            bare = partial(
                recognizer.classifier.engine.run_one,
                {"windows": dataset.signal[:1], "present": np.float32(dataset.present[:1])},
            )
            times = medians(
                {
                    "engine_us": bare,
                    "stream_us": pusher(recognizer, 1),
                    "twice_as_dense_us": pusher(recognizer, 2),
                    "five_at_a_time_us": pusher(recognizer, chunk=5),
                    "one_at_a_time_us": pusher(recognizer, chunk=1),
                }
            )
            report(shape=shape, engine=engine, **times, goal_us=round(2 * times["engine_us"] + 50, 1))


def best_ms(call):
    elapsed = []
    for _ in range(5):
        start = time.perf_counter()
        call()
        elapsed.append(time.perf_counter() - start)
    return round(1e3 * min(elapsed), 1)


def an_hour(name, dataset):
    """From a Parquet file to labels, and from windows to labels. The forest uses our reader."""
    training, test = by_people(dataset)[0]
    training = training.select(slice(None, None, 2))
    recognizer = Recognizer(build_bundle(fit(training, steps=20))[0])
    trees = forest.forest(0).fit(forest.features(training), training.label)
    hour = test.select(slice(round(3600e6 / dataset.layout.hop_us)))
    hour = replace(hour, recording=0 * hour.recording, index=np.arange(len(hour)))
    blocks = [batch.windows() for batch in hour.batches(64)]
    by_stream = np.concatenate(blocks).transpose(1, 0, 3, 2).copy()
    by_name = {f"{s.view}/{s.sensor}": x for s, x in zip(hour.layout.streams, by_stream, strict=True)}
    with tempfile.TemporaryDirectory() as folder:
        data = write_table(hour, Path(folder, "hour.parquet"))
        report(
            set=name,
            windows=len(hour),
            file_ms=best_ms(lambda: recognizer.predict(data)),
            forest_file_ms=best_ms(
                lambda: trees.predict(forest.features(cut_recordings(read_all(data), hour.layout)))
            ),
            windows_ms=best_ms(lambda: recognizer.predict_windows(by_name)),
            forest_windows_ms=best_ms(lambda: trees.predict(np.vstack([*map(forest.of_windows, blocks)]))),
        )


def main():
    options = parser(__doc__, ["ucihar", "dsads"], seeds=1).parse_args()
    streams()
    for name in options.sets:
        an_hour(name, load_dataset(options.data / name))


if __name__ == "__main__":
    main()
