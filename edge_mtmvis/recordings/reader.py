"""DATA to recordings, one at a time, in SI units and in order."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

import duckdb
import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.errors import InputError
from edge_mtmvis.recordings.columns import Channels, folded, plain_name, sensor_name
from edge_mtmvis.recordings.sources import Data, Source, find_sources
from edge_mtmvis.recordings.tables import Chunk, Group, Table, open_table
from edge_mtmvis.signals.layout import Layout, StreamKey
from edge_mtmvis.signals.track import Repairs, Track, drop_invalid, join, put_in_order
from edge_mtmvis.signals.units import Units, implausible, scale_of
from edge_mtmvis.signals.windows import UNLABELLED

_MAX_CONFLICTING_SHARE = 0.3
_ENOUGH_TO_JUDGE = 8
_MAX_RATE_HZ = 8000


@dataclass
class Recording:
    """Streams on one clock. A track's codes index `labels` and `routines`."""

    subject: str
    name: str
    source: str
    tracks: dict[StreamKey, Track] = field(default_factory=dict)
    labels: list[str] = field(default_factory=list)
    repairs: Repairs = field(default_factory=Repairs)
    routines: list[str] = field(default_factory=list)

    def bind(self, layout: Layout) -> tuple[dict[int, Track], float]:
        """The tracks that a model takes, by their place in its input, and their first timestamp."""
        bound = layout.bind(self.tracks, self.source)
        tracks = {index: self.tracks[key] for key, index in bound.items()}
        return tracks, min(float(track.time_us[0]) for track in tracks.values())

    def label_names(self, codes: NDArray[np.int32]) -> list[str]:
        """The label of each code, which is empty for `UNLABELLED`."""
        return ["" if code == UNLABELLED else self.labels[code] for code in codes.tolist()]


@dataclass
class _Pending:
    """A recording whose rows are still being read."""

    recording: Recording
    rows_left: int = 0
    streams: set[StreamKey] = field(default_factory=set)
    stated: set[StreamKey] = field(default_factory=set)
    codes: dict[str, int] = field(default_factory=dict)
    routine_codes: dict[str, int] = field(default_factory=dict)
    parts: defaultdict[StreamKey, list[Track]] = field(default_factory=lambda: defaultdict(list))

    def add(self, group: Group, channels: Channels, track: Track, units: Units) -> None:
        recording, key = self.recording, _stream(group, channels)
        blank = np.isnan(track.xyz).all(axis=0)
        if not channels.sensor:
            blank &= np.isnan(track.time_us)
        # Empty rows, and the empty cells of a wide table's slower sensors, are not readings.
        track = drop_invalid(track.take(np.flatnonzero(~blank)) if blank.any() else track, recording.repairs)
        if not len(track.time_us):
            return
        if not key[1]:
            recording.repairs.invalid += len(track.time_us)
            return
        if unit := channels.unit or (not channels.sensor and group.unit) or units.of(key[1]):
            self.stated.add(key)
            try:
                track = track._replace(xyz=track.xyz * np.float32(scale_of(key[1], unit)))
            except InputError as error:
                raise InputError(f"{recording.source}: {error}") from None
        label = np.full(len(track.time_us), _code(group.label, self.codes, recording.labels), np.int32)
        routine = np.full_like(label, _code(group.routine, self.routine_codes, recording.routines))
        self.parts[key].append(track._replace(label=label, routine=routine))

    def finish(self) -> Recording:
        """Hand over the readings, and keep none of them."""
        recording = replace(self.recording, tracks={})
        where = f"{recording.source}, recording {recording.name!r}"
        for key in sorted(self.parts):
            raw, repairs = join(self.parts.pop(key)), Repairs()
            track = recording.tracks[key] = put_in_order(raw, repairs)
            recording.repairs.add(repairs)
            if len(raw.time_us) < _ENOUGH_TO_JUDGE:
                continue
            if repairs.conflicting > _MAX_CONFLICTING_SHARE * len(raw.time_us):
                raise InputError(
                    f"{where}: {repairs.conflicting} of {len(raw.time_us)} {key[1]} readings share a "
                    "timestamp with a different reading. If the file holds several recordings, people "
                    "or devices, add a recording, subject or view column. If a spreadsheet rounded "
                    "the times, save them in full."
                )
            if track.time_us[-1] - track.time_us[0] < (len(track.time_us) - 1) * 1e6 / _MAX_RATE_HZ:
                raise InputError(
                    f"{where}: {key[1]} has over {_MAX_RATE_HZ:,} readings a second. "
                    "Check that the time column is in the unit that its name gives."
                )
            if reason := implausible(key[1], track.xyz, key in self.stated):
                raise InputError(f"{where}: {reason}")
        return recording


def _code(name: str, codes: dict[str, int], names: list[str]) -> int:
    code = codes.setdefault(folded(name), len(codes)) if name else UNLABELLED
    if code == len(names):
        names.append(name)
    return code


def _stream(group: Group, channels: Channels) -> StreamKey:
    return channels.view or plain_name(group.view), channels.sensor or sensor_name(group.sensor)


def _plan(source: Source, table: Table, named: dict[tuple[str, str], _Pending]) -> dict[int, _Pending]:
    """The recording of each group of rows, by the group's key.

    Files that name the same subject and recording are joined if they hold different streams.
    """
    together = defaultdict(list)
    for group in table.groups:
        together[group.subject, group.recording].append(group)
    plan: dict[int, _Pending] = {}
    for (subject, name), groups in together.items():
        streams = {_stream(g, channels) for g in groups for channels in table.columns.channels}
        pending = named.get((subject, name)) if name else None
        if pending is None or pending.streams & streams:
            pending = _Pending(Recording(subject, name or source.recording, source.name))
            named[subject, name] = pending
        pending.streams |= streams
        pending.rows_left += sum(group.rows for group in groups)
        plan |= {group.key: pending for group in groups}
    return plan


def _split(chunk: Chunk) -> Iterator[tuple[int, list[Track]]]:
    """A chunk's rows by group, in the file's order, with a track for each set of channels."""
    order = np.argsort(chunk.key, kind="stable")
    keys = chunk.key[order]
    bounds = [0, *((keys[1:] != keys[:-1]).nonzero()[0] + 1), len(keys)]
    for rows in sorted((order[a:b] for a, b in pairwise(bounds)), key=lambda rows: rows[0]):
        time_us = chunk.time_us[rows]
        yield int(chunk.key[rows[0]]), [Track(time_us, v.take(rows, axis=1)) for v in chunk.values]


def _read_table(
    database: duckdb.DuckDBPyConnection, table: Table, plan: dict[int, _Pending], units: Units
) -> Iterator[Recording]:
    groups = {group.key: group for group in table.groups}
    readings = False
    for chunk in table.chunks(database):
        for key, tracks in _split(chunk):
            pending = plan[key]
            for channels, track in zip(table.columns.channels, tracks, strict=True):
                pending.add(groups[key], channels, track, units)
            readings |= bool(pending.parts)
            pending.rows_left -= len(tracks[0].time_us)
            if not pending.rows_left and pending.parts:
                yield pending.finish()
    if not readings:
        raise InputError(f"{table.name} has no row with a time, a sensor and three values.")


def read_recordings(data: Data, units: Units | None = None) -> Iterator[Recording]:
    """Yield each recording as soon as its last row has been read."""
    with tempfile.TemporaryDirectory(prefix="edge-mtmvis-") as folder:
        scratch = Path(folder)
        sources = find_sources(data, scratch)
        with duckdb.connect(config={"temp_directory": str(scratch / "spill"), "threads": 2}) as database:
            database.execute("SET autoinstall_known_extensions = false")
            database.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
            database.execute("SET enable_external_file_cache = false")
            named: dict[tuple[str, str], _Pending] = {}
            planned = []
            for number, source in enumerate(sources):
                table = open_table(database, source.path, source.name, scratch / f"{number}.parquet")
                planned.append((table, _plan(source, table, named)))
            for table, plan in planned:
                yield from _read_table(database, table, plan, units or Units())
