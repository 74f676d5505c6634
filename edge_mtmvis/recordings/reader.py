"""DATA to recordings, in SI units and in order. Every file is read and checked before any is used."""

import logging
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import IO

import numpy as np

from edge_mtmvis.errors import InputError
from edge_mtmvis.names import plain_name, sensor_name
from edge_mtmvis.recordings.apps import EDGE_IMPULSE, SIDE_FILES, edge_impulse_label, scale_in
from edge_mtmvis.recordings.assembly import Note, assemble
from edge_mtmvis.recordings.columns import PLACE, Channels, NoReadingsError
from edge_mtmvis.recordings.database import Database, blame
from edge_mtmvis.recordings.intervals import apply_intervals, open_intervals
from edge_mtmvis.recordings.recording import Recording, Stored
from edge_mtmvis.recordings.relabelling import relabel
from edge_mtmvis.recordings.sources import Data, Files, Source, find_sources
from edge_mtmvis.recordings.spool import Stream
from edge_mtmvis.recordings.tables import NO_ROWS, Rows, Table, open_table
from edge_mtmvis.signals.layout import StreamKey
from edge_mtmvis.signals.track import Track, drop_invalid
from edge_mtmvis.signals.units import Units, scale_of

MAX_GROUPS = 2_000_000
_log = logging.getLogger("edge_mtmvis.recordings")


class _File:
    """Moves one table's rows into the spool."""

    def __init__(self, source: Source, table: Table, spool: IO[bytes], units: Units) -> None:
        self._source, self._table, self._spool, self._units = source, table, spool, units
        self._counted: Counter[tuple[str, ...]] = Counter()
        self._groups = 0
        self._written: set[StreamKey] = set()
        self.recordings: dict[tuple[str, str, str], Stored] = {}

    def _start(self, subject: str, session: str, name: str) -> Stored:
        source, columns = self._source, self._table.columns
        own_name = name or "/".join(filter(None, (source.recording, session)))
        stored = Stored(subject, own_name, str(source.shown), source, app=columns.app, session=session)
        stored.own_columns = bool(columns.text.keys() & {"subject", "label", "routine"})
        if name:
            stored.whole = ("named", name)
        elif columns.take is not None:
            stored.whole = (source.path.parent.resolve(), columns.take)
        if (
            columns.app is EDGE_IMPULSE
            and not stored.own_columns
            and (label := edge_impulse_label(source.path))
        ):
            stored.label_all(label)
        return stored

    def _count_time(self, rows: Rows, rate_hz: float) -> Rows:
        written = ~np.isnan(rows.values).all(axis=(0, 1)) | bool(rows.sensor)
        key = rows.subject, rows.session, rows.recording, plain_name(rows.view), sensor_name(rows.sensor)
        steps = self._counted[key] + np.cumsum(written) - 1
        self._counted[key] += int(written.sum())
        return rows._replace(time_us=np.rint(steps * (1e6 / rate_hz)))

    def _add(self, stored: Stored, rows: Rows, channels: Channels, track: Track) -> None:
        view, sensor = channels.view or plain_name(rows.view), channels.sensor or sensor_name(rows.sensor)
        if PLACE.fullmatch(sensor):
            return
        if np.isnan(track.xyz[0]).any():
            # Empty rows, and the empty cells of a wide table's slower sensors, are not readings.
            blank = np.isnan(track.xyz).all(axis=0) & (np.isnan(track.time_us) | bool(channels.sensor))
            track = track.take(np.flatnonzero(~blank))
        if sensor and len(track.time_us):
            self._written.add((view, sensor))
        track = drop_invalid(track, stored.repairs)
        if not sensor:
            stored.repairs.invalid += len(track.time_us)
        if not sensor or not len(track.time_us):
            return
        if (view, sensor) not in stored.streams:
            stored.streams[view, sensor] = Stream(self._spool)
        stream, app = stored.streams[view, sensor], stored.app
        unit = channels.unit or (not channels.sensor and rows.unit) or (app and app.units.get(sensor))
        scale = scale_in(app, sensor, self._source.path) if app else 1.0
        if unit := unit or self._units.of(sensor):
            stored.units[stream] = unit
            scale *= scale_of(sensor, unit)
        tags = stored.tags.setdefault(stream, {})
        self._groups += len(set(rows.tags) - tags.keys())
        if self._groups > MAX_GROUPS:
            raise InputError(f"it has over {MAX_GROUPS:,} combinations of recording, stream and label.")
        codes = np.array([tags.setdefault(tag, len(tags)) for tag in rows.tags], np.int32)
        label = codes[track.label] if len(codes) > 1 else np.broadcast_to(codes, len(track.time_us))
        stream.add(Track(track.time_us, track.xyz if scale == 1 else track.xyz * np.float32(scale), label))

    def read(self, note: Note) -> list[Stored]:
        for rows in self._table.rows:
            if self._table.rate_hz:
                rows = self._count_time(rows, self._table.rate_hz)
            if (key := (rows.subject, rows.session, rows.recording)) not in self.recordings:
                self.recordings[key] = self._start(*key)
            for channels, xyz in zip(self._table.columns.channels, rows.values, strict=True):
                self._add(self.recordings[key], rows, channels, Track(rows.time_us, xyz, rows.tag))
        found = [stored for stored in self.recordings.values() if stored.streams]
        if not found:
            raise NoReadingsError(NO_ROWS)
        found[0].repairs.invalid += sum(s.repairs.invalid for s in self.recordings.values() if not s.streams)
        for lost in sorted(self._written.difference(*(stored.streams for stored in found))):
            name = " ".join(filter(None, lost))
            note(f"{self._source.shown}: {name} was left out, as no row has its time and all three values.")
        return found


def _is_intervals(path: Path) -> bool:
    with suppress(InputError, UnicodeError):
        return path.suffix.lower() != ".parquet" and bool(open_intervals(path))
    return False


def _excuse(unread: dict[Source, NoReadingsError], recordings: list[Stored], note: Note) -> None:
    """A file with no readings is an error, unless it is of a kind that lies beside recordings."""
    exports = {stored.found_in.path.parent for stored in recordings if stored.app and stored.whole}
    for source, error in unread.items():
        folder = source.path.parent
        exported = (folder.parent if folder.name == "meta" else folder) in exports
        stray_json = source.path.suffix.lower() == ".json" and source.within.name
        if _is_intervals(source.path):
            advice = f"{source.shown} holds intervals, not readings. To use it, pass it as --labels."
            if not recordings:
                raise InputError(advice)
            note(advice)
        elif not recordings or not (exported or stray_json):
            raise error
        elif not (exported and SIDE_FILES.fullmatch(plain_name(source.path.stem))):
            note(f"Left out {error}")


def _read_files(database: Database, spool: IO[bytes], files: Files, units: Units, note: Note) -> list[Stored]:
    recordings, unread = [], {}
    encodings = defaultdict(list)
    for source in find_sources(files.paths, database.scratch):
        if files.labels and source.path.resolve() == Path(files.labels).resolve():
            continue
        try:
            with blame(source.shown):
                table = open_table(database, source.path, files)
                recordings += _File(source, table, spool, units).read(note)
        except NoReadingsError as error:
            unread[source] = error
            continue
        if table.text:
            encodings[table.text.encoding].append(source.shown)
            if table.text.cut_off:
                recordings[-1].repairs.invalid += 1
                note(
                    f"{source.shown}: the last row is cut off, and was left out: {table.text.cut_off[:80]!r}"
                )
    _excuse(unread, recordings, note)
    if not recordings:
        raise InputError(f"There is no data besides {files.labels}.")
    if named := next((r for r in recordings if r.intervals and not (files.label or files.labels)), None):
        note(f"Labels are as Edge Impulse gives them: {named.source} is {named.intervals[0].label!r}.")
    if (western := encodings["cp1252"]) and not files.encoding:
        note(f"{western[0]} was read as Western European text. If its names look wrong, pass --encoding.")
    return recordings


@contextmanager
def open_recordings(
    data: Data, units: Units | None = None, note: Callable[[str], None] = _log.warning
) -> Iterator[list[Stored]]:
    """The recordings, which wait in a temporary file. `note` is told what was left out or inferred."""
    files = data if isinstance(data, Files) else Files(data)
    if files.labels and not Path(files.labels).is_file():
        raise InputError(f"{files.labels} does not exist.")
    with tempfile.TemporaryFile(prefix="edge-mtmvis-") as spool:
        with ExitStack() as reading:
            scratch = Path(reading.enter_context(tempfile.TemporaryDirectory(prefix="edge-mtmvis-")))
            database = reading.enter_context(closing(Database(scratch)))
            recordings = assemble(_read_files(database, spool, files, units or Units(), note), files, note)
            if files.labels:
                with blame(files.labels):
                    apply_intervals(database, Path(files.labels), files, recordings, note)
        yield relabel(recordings, files, note)


def read_recordings(data: Data, units: Units | None = None) -> Iterator[Recording]:
    """Each recording in turn, whole and in memory."""
    with open_recordings(data, units) as recordings:
        for stored in recordings:
            yield stored.load()
