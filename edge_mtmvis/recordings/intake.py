"""Moving one table's rows into the spool, as the streams of its recordings."""

from collections import Counter

import numpy as np

from edge_mtmvis.errors import InputError
from edge_mtmvis.names import plain_name
from edge_mtmvis.recordings import vocabulary
from edge_mtmvis.recordings.apps import PHONE, restarts_us
from edge_mtmvis.recordings.columns import UNUSED, Channels, NoReadingsError
from edge_mtmvis.recordings.job import Job
from edge_mtmvis.recordings.rows import Rows
from edge_mtmvis.recordings.sources import Source
from edge_mtmvis.recordings.spool import Spool
from edge_mtmvis.recordings.spooled import SpooledStream, UnitFrom
from edge_mtmvis.recordings.stored import Stored
from edge_mtmvis.recordings.tables import NO_ROWS, Table
from edge_mtmvis.recordings.vocabulary import sensor_named
from edge_mtmvis.signals.layout import StreamKey
from edge_mtmvis.signals.track import Track, drop_invalid
from edge_mtmvis.signals.units import ACCELERATIONS, is_unit_of, scale_of, states_a_unit, with_sign_of

MAX_GROUPS = 2_000_000


class Intake:
    def __init__(self, source: Source, table: Table, spool: Spool, job: Job) -> None:
        self._source, self._table, self._spool, self._job = source, table, spool, job
        self._columns, self._app = table.columns, table.columns.app
        self._fates = table.columns.fates(table.timing.column)
        self._counted: Counter[tuple[str, ...]] = Counter()
        self._last_take: dict[int, float] = {}
        self._groups = 0
        self._recordings: dict[tuple[str, str, str], Stored] = {}

    def _start(self, subject: str, session: str, name: str) -> Stored:
        source, columns = self._source, self._columns
        own_name = name or "/".join(filter(None, (source.recording, session)))
        stored = Stored(subject, own_name, str(source.shown), source, app=self._app, session=session)
        stored.own_columns = bool(columns.text.keys() & {"subject", "label", "routine"})
        stored.fates = [self._fates]
        stored.breaks_us = set(restarts_us(self._app, source.path)) if self._app else set()
        if name:
            stored.whole = ("named", name)
        elif columns.take is not None:
            stored.whole = (source.folder, columns.take)
        return stored

    def _count_time(self, stored: Stored, rows: Rows, rate_hz: float) -> Rows:
        written = ~np.isnan(rows.values).all(axis=(0, 1)) | bool(rows.sensor)
        key = rows.subject, rows.session, rows.recording, plain_name(rows.view), sensor_named(rows.sensor)
        steps = self._counted[key] + np.cumsum(written) - 1
        self._counted[key] += int(written.sum())
        time_us = np.rint(self._table.start_us + steps * (1e6 / rate_hz))
        if rows.take is not None and len(takes := rows.take[written]):
            begins = np.diff(takes, prepend=self._last_take.get(id(stored), takes[0])) > 0
            stored.breaks_us.update(time_us[written][begins].tolist())
            self._last_take[id(stored)] = takes[-1]
        return rows._replace(time_us=time_us)

    def _unit(self, sensor: str, stated: str) -> tuple[str, UnitFrom]:
        """The file wins over the option, until the readings show that it is wrong."""
        app, option = self._app, self._job.units.of(sensor) or ""
        if not states_a_unit(stated) or (option and not is_unit_of(sensor, stated)):
            stated = ""
        usual = app.units.get(sensor, "") if app else ""
        guessed = app is not None and app.only_in_g
        unit_from: UnitFrom = "file"
        unit = stated or self._table.units.get(sensor) or ("" if guessed else usual)
        if not unit or (option and abs(scale_of(sensor, option)) == abs(scale_of(sensor, unit))):
            unit, unit_from = (option, "option") if option else (usual, "guess")
        if app and app.apple_sign and sensor in ACCELERATIONS:
            unit = with_sign_of("-", unit)
        return unit, unit_from

    def _is_wanted(self, sensor: str) -> bool:
        """For the long form, whose sensors only the rows name."""
        if not vocabulary.PLACE.fullmatch(sensor) and (
            not vocabulary.NOT_MOTION.fullmatch(sensor)
            or sensor in map(sensor_named, self._job.files.sensors)
        ):
            return True
        self._fates[f"rows of {sensor}"] = f"{UNUSED}: not motion"
        return False

    def _stream(self, stored: Stored, key: StreamKey, channels: Channels) -> SpooledStream:
        if key not in stored.streams:
            stream = stored.streams[key] = SpooledStream(self._spool)
            stream.assumed = channels.assumed
            if channels.sensor:
                names = (vocabulary.name_and_unit(self._columns.header[i])[0] for i in channels.columns)
                stream.columns = ",".join(names)
        return stored.streams[key]

    def _add(self, stored: Stored, rows: Rows, channels: Channels, track: Track) -> None:
        implied = self._app.view if self._app and self._app.view != PHONE else ""
        view = channels.view or plain_name(rows.view) or implied
        sensor = channels.sensor or sensor_named(rows.sensor)
        if not channels.sensor and not self._is_wanted(sensor):
            return
        if np.isnan(track.xyz[0]).any():
            # Empty rows, and the empty cells of a wide table's slower sensors, are not readings.
            blank = np.isnan(track.xyz).all(axis=0) & (np.isnan(track.time_us) | bool(channels.sensor))
            track = track.take(np.flatnonzero(~blank))
        if not sensor or not len(track.time_us):
            stored.lost.invalid += len(track.time_us)
            return
        stream = self._stream(stored, (view, sensor), channels)
        track = drop_invalid(track, stream.repairs)
        stream.unit, stream.unit_from = self._unit(sensor, channels.unit or rows.unit)
        scale = scale_of(sensor, stream.unit) if stream.unit else 1.0
        scale *= self._app.scales.get(sensor, 1.0) if self._app else 1.0
        xyz = track.xyz
        if sensor == "acc" and self._job.files.acc_offset is not None:
            xyz = xyz - np.array(self._job.files.acc_offset, np.float32).reshape(-1, 1)
        self._groups += len(set(rows.tags) - stream.tags.keys())
        if self._groups > MAX_GROUPS:
            raise InputError(f"it has over {MAX_GROUPS:,} combinations of recording, stream and label.")
        codes = np.array([stream.tags.setdefault(tag, len(stream.tags)) for tag in rows.tags], np.int32)
        label = codes[track.label] if len(codes) > 1 else np.broadcast_to(codes, len(track.time_us))
        stream.add(Track(track.time_us, xyz if scale == 1 else xyz * np.float32(scale), label))

    def _drop_empty_streams(self) -> list[Stored]:
        recordings, emptied = list(self._recordings.values()), set()
        for stored in recordings:
            for key in [key for key, stream in stored.streams.items() if not len(stream)]:
                emptied.add(key)
                stored.lost.add(stored.streams.pop(key).repairs)
        lone = [stored for stored in recordings if {*map(len, stored.streams.values())} == {1}]
        for stored in lone if len(lone) < len(recordings) else ():  # Such as a spreadsheet's row of totals.
            whose = stored.subject or stored.name
            self._job.note_few(f"{self._source.shown}: the only row of {whose!r} was left out.", "lone")
            stored.lost.invalid += len(stored.streams)
            stored.streams = {}
        found = [stored for stored in recordings if stored.streams]
        if not found:
            raise NoReadingsError(NO_ROWS)
        found[0].lost.invalid += sum(stored.lost.invalid for stored in recordings if not stored.streams)
        had = {sensor for stored in found for _, sensor in stored.streams}
        emptied |= {group[:2] for group in self._columns.channels if group.sensor and group.sensor not in had}
        for key in sorted(emptied.difference(*(stored.streams for stored in found))):
            name = " ".join(filter(None, key))
            self._job.note(
                f"{self._source.shown}: {name} was left out, as no row has its time and all three values."
            )
        return found

    def _drop_idle_columns(self, recordings: list[Stored]) -> None:
        """One device's name is no view, and an app's placeholder is no label."""
        text, header = self._columns.text, self._columns.header
        own_views = {group.view for group in self._columns.channels} - {""}
        if self._columns.names_devices and not own_views and all(len(r.views) == 1 for r in recordings):
            self._fates[header[text["view"]].strip()] = f"{UNUSED}: one device"
            for stored in recordings:
                stored.streams = {("", sensor): stream for (_, sensor), stream in stored.streams.items()}
        if self._app and self._app.no_label and all(r.labels() == {self._app.no_label} for r in recordings):
            self._fates[header[text["label"]].strip()] = f"{UNUSED}: never set"
            for stored in recordings:
                stored.own_columns = "subject" in text
                for stream in stored.streams.values():
                    stream.unlabel()

    def read(self) -> list[Stored]:
        for rows in self._table.rows:
            key = rows.subject, rows.session, rows.recording
            if key not in self._recordings:
                self._recordings[key] = self._start(*key)
            stored = self._recordings[key]
            if rate_hz := self._table.timing.rate_hz:
                rows = self._count_time(stored, rows, rate_hz)
            for channels, xyz in zip(self._columns.channels, rows.values, strict=True):
                self._add(stored, rows, channels, Track(rows.time_us, xyz, rows.tag))
        recordings = self._drop_empty_streams()
        self._drop_idle_columns(recordings)
        for stored in recordings:
            stored.own_views = stored.views - {"", self._app.view if self._app else ""}
        return recordings
