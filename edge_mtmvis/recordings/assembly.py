"""From what each file holds to whole recordings: named by their folders, joined and checked."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path, PurePath

from edge_mtmvis.errors import InputError
from edge_mtmvis.names import folded, plain_name, sensor_name
from edge_mtmvis.recordings import folders
from edge_mtmvis.recordings.database import tidy
from edge_mtmvis.recordings.recording import Stored
from edge_mtmvis.recordings.sources import Files
from edge_mtmvis.signals.units import implausible

Note = Callable[[str], None]
_MAX_CONFLICTING_SHARE = 0.3
_ENOUGH_TO_JUDGE = 8
_MAX_RATE_HZ = 8000
_GRAVITY_REACH_US = 5e5


def _name_view(stored: Stored, view: str) -> None:
    streams = {(own or plain_name(view), sensor): s for (own, sensor), s in stored.streams.items()}
    if len(streams) < len(stored.streams):
        raise InputError(f"{stored.source} has the view {view} beside readings with no view. Name them all.")
    stored.streams = streams


def _stem(stored: Stored) -> str:
    """The name of its file, without the sensor's. An export's files are named by their folder or zip."""
    source = stored.found_in
    if not stored.whole or stored.whole[0] == "named":
        return PurePath(source.recording).name
    return str(stored.whole[1]) or (source.folders or [source.root.stem])[-1]


def _label_by_names(recordings: list[Stored], note: Note) -> None:
    """Where nothing else labels the data, its files' names may."""
    if any(stored.intervals or stored.labels() for stored in recordings):
        return
    if folders.are_labels(map(_stem, recordings)):
        for stored in recordings:
            stored.label_all(tidy(folders.meaning([folders.FILE_LEVEL], (), _stem(stored)).get("label")))
        note("The files' names were read as labels. --folders can say otherwise.")


def _name_by_folders(recordings: list[Stored], files: Files, note: Note) -> dict[int, object]:
    """A file's own columns win. Returns the other folders of each recording, by id, that is in a view's."""
    by_root: dict[Path, list[Stored]] = defaultdict(list)
    for stored in recordings:
        if files.folders or not stored.own_columns:
            by_root[stored.found_in.root].append(stored)
    beside: dict[int, object] = {}
    for root, found in by_root.items():
        if files.folders:
            pattern = folders.parse_pattern(files.folders)
        elif pattern := folders.evident_pattern([stored.found_in.folders for stored in found]):
            note(f"The folders in {root} were read as {'/'.join(pattern)}. --folders can say otherwise.")
        # As the shell expands `data/*`.
        of_root = pattern[:1] == ["label"] and len(by_root) > 1 and not files.folders
        for stored in found:
            meaning = folders.meaning(pattern, stored.found_in.folders, _stem(stored))
            names = {level: tidy(name) for level, name in meaning.items()}
            stored.session = stored.session or names.get("session", "")
            person = root.stem if of_root and folders.is_somebody(root.stem) else ""
            stored.subject = stored.subject or names.get("subject", person)
            if "label" in names and not stored.labels():
                stored.label_all(names["label"])
            if "view" in names:
                _name_view(stored, names.pop("view"))
                beside[id(stored)] = root, stored.subject, *names.values()
    return beside


def _join_files(recordings: list[Stored]) -> list[Stored]:
    joined: list[Stored] = []
    latest: dict[object, Stored] = {}
    for stored in recordings:
        key = stored.subject, stored.session, stored.whole, *stored.intervals
        other = latest.get(key) if stored.whole else None
        if other and not other.streams.keys() & stored.streams.keys():
            other.absorb(stored)
            if stored.whole and stored.whole[0] != "named":
                other.source = str(other.found_in.shown.parent)
            continue
        joined.append(stored)
        latest[key] = stored
        if stored.whole and stored.whole[0] != "named":  # One file of an export, which its folder names.
            source, take = stored.found_in, str(stored.whole[1])
            folder = source.root.resolve() if source.within.name else source.root.resolve().parent
            stored.name = PurePath(*source.folders, take).as_posix().removeprefix(".") or folder.stem
    return joined


def _join_views(recordings: list[Stored], beside: dict[int, object]) -> list[Stored]:
    """Recordings in the folders of different views are one if their times overlap. Namesakes go first."""
    joined: list[Stored] = []
    earlier: dict[object, list[Stored]] = defaultdict(list)
    for stored in recordings:
        others = earlier[beside[id(stored)]] if id(stored) in beside else []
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


def _choose_streams(stored: Stored, sensors: set[str]) -> None:
    """Add up the total acceleration where an app gives only its parts, and keep the sensors asked for."""
    streams = stored.streams
    for view in {view for view, _ in streams} if stored.app else ():
        linear, gravity = streams.get((view, "linear_acc")), streams.get((view, "gravity"))
        if (
            (view, "acc") not in streams
            and linear
            and gravity
            and (total := linear.plus(gravity, _GRAVITY_REACH_US))
        ):
            streams[view, "acc"], stored.tags[total] = total, stored.tags[linear]
            stored.units |= {total: stored.units[linear]} if linear in stored.units else {}
        if (view, "acc") in streams and not sensors:
            stored.spare |= {(view, "linear_acc"), (view, "gravity")}
    stored.streams = {key: streams[key] for key in sorted(streams) if not sensors or key[1] in sensors}


def _check(stored: Stored) -> None:
    where = f"{stored.source}, recording {stored.name!r}"
    for (_, sensor), stream in stored.streams.items():
        if stored.app and stored.app.shares_timestamps:
            stream.repairs.conflicting = stream.repairs.repeated = 0
        stored.repairs.add(stream.repairs)
        if stream.added < _ENOUGH_TO_JUDGE:
            continue
        if stream.repairs.conflicting > _MAX_CONFLICTING_SHARE * stream.added:
            raise InputError(
                f"{where}: {stream.repairs.conflicting} of {stream.added} {sensor} readings share a "
                "timestamp with a different reading. If the file holds several recordings, people or "
                "devices, add a recording, subject or view column. If a spreadsheet rounded the times, "
                "save them in full, or pass --column ignore=NAME and --rate."
            )
        if stream.last_us - stream.first_us < (len(stream) - 1) * 1e6 / _MAX_RATE_HZ:
            raise InputError(
                f"{where}: {sensor} has over {_MAX_RATE_HZ:,} readings a second. Check that the time "
                "column is in the unit that its name or --time-unit gives."
            )
        if reason := implausible(sensor, stream.sample().xyz, stream in stored.units):
            raise InputError(f"{where}: {reason}")


def assemble(recordings: list[Stored], files: Files, note: Note) -> list[Stored]:
    beside = _name_by_folders(recordings, files, note)
    if not (files.folders or files.label or files.labels):
        _label_by_names(recordings, note)
    for stored in recordings:
        _name_view(stored, files.view or "")
        for stream in stored.streams.values():
            stream.settle()
    recordings = _join_files(recordings)
    had = sorted({sensor for stored in recordings for _, sensor in stored.streams})
    for stored in recordings:
        _choose_streams(stored, set(map(sensor_name, files.sensors)))
        _check(stored)
    recordings = _join_views([stored for stored in recordings if stored.streams], beside)
    if missing := set(map(sensor_name, files.sensors)) - {s for r in recordings for _, s in r.streams}:
        raise InputError(f"--sensors names {', '.join(sorted(missing))}, but the data has {', '.join(had)}.")
    if label := tidy(files.label):
        if others := sorted({own for r in recordings for own in r.labels() if folded(own) != folded(label)}):
            note(f"--label {label} replaces the data's own labels: {', '.join(others[:10])}.")
        for stored in recordings:
            stored.label_all(label)
    return recordings
