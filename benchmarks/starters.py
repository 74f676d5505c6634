"""Trains the starter models that the package ships, and measures them on people whom they have not met.

`--data` holds a folder of the project's tables for each of wisdm, dsads, pocket8 and classyglass.
"""

import shutil
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from benchmarks.common import parser, report
from edge_mtmvis.evaluation.answers import answer_with_learner
from edge_mtmvis.recordings.cutting import cut_recordings
from edge_mtmvis.recordings.loading import read_all
from edge_mtmvis.signals.layout import Layout, StreamSpec
from edge_mtmvis.signals.windows import UNLABELLED
from edge_mtmvis.starters import starter_folder
from edge_mtmvis.training.fit import fit
from edge_mtmvis.training.model import Model

SENSORS = ("acc", "gyro")
RATE_HZ = 20
"""wisdm's. Any faster device is filtered down to it."""
FOLDS = 3
CIRCLING_RAD_S = 1.2
"""Walking round a circle of 1 m in radius."""
SENSOR_NOISE = (0.03, 0.002)
"""The most, in m/s² and rad/s. Chromium's rounding of `acc` amounts to 0.03."""
STILL = ("sitting", "standing", "still")


def unchanged(*names):
    return {name: name for name in names}


@dataclass(frozen=True)
class Source:
    """One view of one set. `activities` gives the starter's name for each label that is taken."""

    set: str
    view: str
    activities: dict[str, str]
    axes: np.ndarray = field(default_factory=lambda: np.eye(3))


POCKET = unchanged("walking", "jogging", "stairs", "sitting", "standing")
POCKET |= {"running": "jogging", "stairs_up": "stairs", "stairs_down": "stairs", "treadmill_flat": "walking"}
ALONG_THE_THIGH = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])
"""dsads has x along the thigh, and a phone in a pocket has y."""
WRIST = unchanged("walking", "jogging", "sitting", "standing", "clapping", "typing", "writing")
WRIST |= {"teeth": "brushing teeth", "dribbling": "dribbling"}
HEAD = unchanged("walking", "running", "stairs")
HEAD |= {"sit_to_stand": "standing up and sitting down"}
HEAD |= dict.fromkeys(("reading", "writing", "typing", "browsing", "standing"), "still")
SOURCES = {
    "phone": [
        Source("wisdm", "phone", POCKET),
        Source("pocket8", "phone", POCKET),
        Source("dsads", "right_leg", POCKET, ALONG_THE_THIGH),
    ],
    "watch": [Source("wisdm", "watch", WRIST)],
    "glasses": [Source("classyglass", "glasses", HEAD)],
}
FREE_VIEWS = {"phone": [], "watch": [], "glasses": ["glasses"]}
"""classyglass's sensor was clipped to a frame, so its axes are those of no maker's glasses."""


def recordings_of(starter, source, data):
    """The source's recordings, as the starter's one view and with its names for the activities."""
    for recording in read_all(data / source.set):
        # The last code is that of an unlabelled reading.
        names = sorted(set(source.activities.values()))
        taken = [source.activities.get(label) for label in (*recording.labels, "")]
        codes = np.array([names.index(name) if name else UNLABELLED for name in taken], np.int32)
        tracks = {
            (starter, sensor): track._replace(
                xyz=np.float32(source.axes @ track.xyz), label=codes[track.label]
            )
            for (view, sensor), track in recording.tracks.items()
            if view == source.view and sensor in SENSORS
        }
        if tracks:
            yield replace(recording, subject=f"{source.set} {recording.subject}", tracks=tracks, labels=names)


def layout_of(starter):
    streams = tuple(StreamSpec(starter, sensor) for sensor in SENSORS)
    return Layout(
        streams, float(RATE_HZ), window_samples=round(2.5 * RATE_HZ), hop_samples=round(1.25 * RATE_HZ)
    )


def dataset_of(starter, data):
    recordings = [r for source in SOURCES[starter] for r in recordings_of(starter, source, data)]
    return cut_recordings(recordings, layout_of(starter), keep_unlabelled=True)


def of_pocket8(dataset):
    return np.char.startswith(dataset.subjects, "pocket8")[dataset.subject]


def as_any_device(dataset, seed):
    """Some windows lose their gyroscope. Some still ones get stiller, as on a quieter or a coarser sensor.

    Without that, the phone's model takes anyone who stands very still to be sitting.
    """
    rng, windows, count = np.random.default_rng(seed), dataset.windows(), len(dataset)
    calmed = np.isin(np.array(dataset.labels)[dataset.label], STILL) & (rng.random(count) < 0.5)
    scale = np.where(calmed, 10 ** rng.uniform(-2.5, 0, count), 1).astype(np.float32)
    at_rest = windows.mean(axis=3, keepdims=True) * np.float32([1, 0])[:, None, None]
    present = dataset.present.copy()
    present[:, 1] &= ~present[:, 0] | (rng.random(count) >= 0.2)
    signal = at_rest + (windows - at_rest) * scale[:, None, None, None]
    noise = rng.uniform(0, SENSOR_NOISE, (count, len(SENSORS)))[..., None, None]
    signal[calmed] += (noise * rng.standard_normal(signal.shape))[calmed]
    return replace(dataset, signal=signal, row=np.arange(count), present=present)


def as_any_gait(dataset, seed):
    """Half of the moving windows get another pace, vigour and bend, and another place round the thigh.

    Without that, a gentle walk is taken for stairs. So is pacing round a room: the sets turn only on stairs.
    """
    rng, windows = np.random.default_rng([seed, 1]), dataset.windows()
    moving = ~np.isin(np.array(dataset.labels)[dataset.label], STILL)
    ticks = np.arange(windows.shape[3])
    for row in np.flatnonzero(moving & (rng.random(len(dataset)) < 0.5)):
        pace, vigour, angle = rng.uniform(0.75, 1), rng.uniform(0.6, 1.2), rng.uniform(-np.pi, np.pi)
        slower = CubicSpline(ticks, windows[row], axis=2)(pace * ticks)
        at_rest = slower.mean(axis=2, keepdims=True) * np.array([1, 0])[:, None, None]
        swings = slower - at_rest
        up = at_rest[0] / max(np.linalg.norm(at_rest[0]), 1)
        at_rest[1] = rng.uniform(-CIRCLING_RAD_S, CIRCLING_RAD_S) * up
        turn = Rotation.from_euler("y", angle).as_matrix()
        windows[row] = turn @ (at_rest + vigour * swings)
    return replace(dataset, signal=windows, row=np.arange(len(dataset)))


def train(starter, dataset, seed):
    taught = as_any_gait(dataset.compacted(), seed) if starter == "phone" else dataset.compacted()
    return fit(as_any_device(taught, seed), seed=seed, free_views=FREE_VIEWS[starter])


def score(starter, dataset, tests, seeds, **what):
    """The share of labelled windows whose `label` is right. Each of `tests` is left out in turn."""
    acc_alone = replace(dataset, present=dataset.present & [True, False])
    figures, by_activity = {"acc_and_gyro": [], "acc_alone": []}, {}
    for seed in range(seeds):
        learners = [train(starter, dataset.select(~test), seed) for test in tests]
        for name, given in (("acc_and_gyro", dataset), ("acc_alone", acc_alone)):
            answers = [
                answer_with_learner(learner, given.select(test & given.present.any(axis=1)))
                for learner, test in zip(learners, tests, strict=True)
            ]
            truth = np.concatenate([a.truth[a.taught] for a in answers])
            right = truth == np.concatenate([a.label[a.taught] for a in answers])
            figures[name].append(100 * right.mean())
            for activity in sorted(set(truth)) if given is dataset else ():
                by_activity.setdefault(activity, []).append(100 * right[truth == activity].mean())
    recall = {activity: round(float(np.mean(each)), 1) for activity, each in by_activity.items()}
    report(starter=starter, **what, **figures, recall=recall)


def ship(starter, dataset):
    folder = starter_folder(starter)
    shutil.rmtree(folder, ignore_errors=True)
    Model.create(folder, train(starter, dataset, seed=0), FREE_VIEWS[starter])
    for hidden in folder.glob(".*"):
        hidden.unlink()


def main():
    options = parser(__doc__, list(SOURCES), seeds=1)
    options.add_argument("job", choices=["ship", "new-people", "new-set"])
    options = options.parse_args()
    for starter in options.sets:
        dataset = dataset_of(starter, options.data)
        if options.job == "ship":
            ship(starter, dataset)
        elif options.job == "new-people":
            tests = [dataset.subject % FOLDS == fold for fold in range(FOLDS)]
            score(starter, dataset, tests, options.seeds, left_out="people")
        elif starter == "phone":
            score(starter, dataset, [of_pocket8(dataset)], options.seeds, left_out="pocket8")


if __name__ == "__main__":
    main()
