"""From what each file holds to whole recordings: named, joined, put in order and checked."""

from collections import Counter, defaultdict
from pathlib import PurePath

from edge_mtmvis.errors import InputError
from edge_mtmvis.names import folded
from edge_mtmvis.recordings import naming, physics
from edge_mtmvis.recordings.breaks import drop_filler
from edge_mtmvis.recordings.database import tidy
from edge_mtmvis.recordings.edge_impulse import apply_listing
from edge_mtmvis.recordings.gravity import check_gravity
from edge_mtmvis.recordings.job import Job
from edge_mtmvis.recordings.order import COARSE_SHARE, in_order
from edge_mtmvis.recordings.rotation import check_rotation
from edge_mtmvis.recordings.stored import Stored
from edge_mtmvis.recordings.vocabulary import sensor_named

_MAX_RATE_HZ = 8000
_GRAVITY_REACH_US = 5e5


def _join_files(recordings: list[Stored]) -> list[Stored]:
    joined: list[Stored] = []
    latest: dict[object, Stored] = {}
    for stored in recordings:
        key = stored.subject, stored.session, stored.whole, *stored.intervals
        other = latest.get(key) if stored.whole else None
        if other and not other.streams.keys() & stored.streams.keys():
            other.absorb(stored)
            if stored.take is not None:
                other.source = str(other.found_in.shown.parent)
            continue
        joined.append(stored)
        latest[key] = stored
        if stored.take is not None:  # One file of an export, which its folder names.
            source = stored.found_in
            folder = source.root.resolve() if source.within.name else source.root.resolve().parent
            stored.name = PurePath(*source.folders, stored.take).as_posix().removeprefix(".") or folder.stem
    return joined


def _join_views(recordings: list[Stored]) -> list[Stored]:
    """Recordings in the folders of different views are one if their times overlap. Namesakes go first."""
    joined: list[Stored] = []
    earlier: dict[object, list[Stored]] = defaultdict(list)
    for stored in recordings:
        others = earlier[stored.beside] if stored.beside else []
        fitting = [
            other
            for other in others
            if not other.streams.keys() & stored.streams.keys()
            and other.first_us <= stored.last_us
            and stored.first_us <= other.last_us
        ]
        if fitting:
            own_name = PurePath(stored.name).name
            min(fitting, key=lambda other: PurePath(other.name).name != own_name).absorb(stored)
        else:
            others.append(stored)
            joined.append(stored)
    return joined


def _add_total(stored: Stored) -> None:
    """Add up the acceleration where an app gives only its parts."""
    streams = stored.streams
    for view in stored.views if stored.app else ():
        linear, gravity = streams.get((view, "linear_acc")), streams.get((view, "gravity"))
        if linear and gravity and (view, "acc") not in streams:
            total = linear.plus(gravity, _GRAVITY_REACH_US)
            streams |= {(view, "acc"): total} if total else {}


def _keep_streams(stored: Stored, sensors: set[str]) -> None:
    stored.streams = {key: stored.streams[key] for key in sorted(stored.streams) if key[1] in sensors}


def _check_times(stored: Stored) -> None:
    for (_, sensor), stream in stored.streams.items():
        written = len(stream) + stream.repairs.conflicting + stream.repairs.repeated
        if stream.repairs.conflicting > max(COARSE_SHARE * written, 2):
            raise InputError(
                f"{stored.where}: {stream.repairs.conflicting} of {written} {sensor} readings share a "
                "timestamp with a different reading. If the file holds several recordings, people or "
                "devices, add a recording, subject or view column. If a spreadsheet rounded the times, "
                "save them in full, or pass --column ignore=NAME --rate HZ."
            )
        if stream.can_be_judged and stream.last_us - stream.first_us < (len(stream) - 1) * 1e6 / _MAX_RATE_HZ:
            raise InputError(
                f"{stored.where}: {sensor} has over {_MAX_RATE_HZ:,} readings a second. Check that the time "
                "column is in the unit that its name or --time-unit gives."
            )


def _check_devices(stored: Stored) -> None:
    for view in stored.views:
        key = min(key for key in stored.streams if key[0] == view)  # So `acc`, where there is one.
        if key[1] in ("acc", "gravity") or stored.streams[key].doubtful:
            physics.check_one_device(stored, stored.streams[key], view in stored.own_views)
            stored.streams[key].forget_sample()


def _check(recordings: list[Stored], job: Job) -> None:
    for stored in recordings:
        _check_times(stored)
        drop_filler(stored, job)
        _check_devices(stored)
    check_gravity(recordings, job)
    turns_compared: Counter[object] = Counter()
    for stored in recordings:
        _add_total(stored)
        check_rotation(stored, job, turns_compared)
        for stream in stored.streams.values():
            stream.forget_sample()


def assemble(recordings: list[Stored], job: Job) -> list[Stored]:
    files = job.files
    recordings = apply_listing(recordings, bool(files.label or files.labels), job.note)
    naming.name_by_paths(recordings, job)
    recordings = _join_files(recordings)
    naming.name_views(recordings, files.view)
    had = {sensor for stored in recordings for _, sensor in stored.streams}
    asked = set(map(sensor_named, files.sensors))
    for stored in recordings:
        sums_acc = "acc" in asked and any((view, "acc") not in stored.streams for view in stored.views)
        _keep_streams(
            stored, (asked or had) | ({"linear_acc", "gravity"} if stored.app and sums_acc else set())
        )
    recordings = [part for stored in recordings if stored.streams for part in in_order(stored, job)]
    _check(recordings, job)
    for stored in recordings:
        _keep_streams(stored, asked or had | {"acc"})
        for view in stored.views if stored.app and not asked else ():
            stored.spare |= (
                {(view, "linear_acc"), (view, "gravity")} if (view, "acc") in stored.streams else set()
            )
    recordings = _join_views([stored for stored in recordings if stored.streams])
    if missing := asked - {sensor for stored in recordings for _, sensor in stored.streams}:
        raise InputError(
            f"--sensors names {', '.join(sorted(missing))}, but the data has {', '.join(sorted(had))}."
        )
    if not recordings:
        raise InputError("Every reading is 0, 0, 0, as from a dead sensor.")
    if label := tidy(files.label):
        if others := sorted({own for r in recordings for own in r.labels() if folded(own) != folded(label)}):
            job.note(f"--label {label!r} replaces the data's own labels: {', '.join(others[:10])}.")
        for stored in recordings:
            stored.label_all(label)
    return recordings
