"""DATA to recordings, in SI units and in order. Every file is read and checked before any is used."""

import csv
import logging
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from edge_mtmvis.errors import InputError
from edge_mtmvis.keywords import worded
from edge_mtmvis.names import plain_name
from edge_mtmvis.recordings.apps import SIDE_FILES
from edge_mtmvis.recordings.assembly import assemble
from edge_mtmvis.recordings.breaks import split_at_breaks
from edge_mtmvis.recordings.columns import UNUSED, NoReadingsError, renames
from edge_mtmvis.recordings.database import Database, blame
from edge_mtmvis.recordings.finding import find_sources
from edge_mtmvis.recordings.headerless import guess_header
from edge_mtmvis.recordings.intake import Intake
from edge_mtmvis.recordings.intervals import apply_intervals, open_intervals
from edge_mtmvis.recordings.job import Job
from edge_mtmvis.recordings.recording import Recording
from edge_mtmvis.recordings.relabelling import relabel
from edge_mtmvis.recordings.sources import Data, Files, Source
from edge_mtmvis.recordings.spool import Spool
from edge_mtmvis.recordings.stored import Stored
from edge_mtmvis.recordings.tables import open_table
from edge_mtmvis.recordings.text import read_head
from edge_mtmvis.recordings.vocabulary import MOTION_SENSORS, name_and_unit
from edge_mtmvis.signals.layout import Layout
from edge_mtmvis.signals.units import Units

_log = logging.getLogger("edge_mtmvis.recordings")
_UNREADABLE = (InputError, UnicodeError, csv.Error)


def _warn(text: str) -> None:
    _log.warning("%s", worded(text))


def _read(database: Database, spool: Spool, source: Source, job: Job) -> list[Stored]:
    with blame(source.shown, NoReadingsError if source.optional else InputError):
        table = open_table(database, source, job)
        recordings = Intake(source, table, spool, job).read()
    where, text, channels = source.shown, table.text, table.columns.channels
    if text and text.encoding == "cp1252" and not job.files.encoding:
        advice = "If its names look wrong, pass --encoding."
        job.note_once(f"{where} was read as Western European text. {advice}", "encoding")
    if text and text.cut_off:
        recordings[-1].lost.invalid += 1
        job.note(f"{where}: the last row is cut off, and was left out: {text.cut_off[:80]!r}")
    if (app := table.columns.app) and app.only_in_g and "acc" in app.units and not app.view:
        sign = ", with Apple's sign" * app.apple_sign
        job.note_once(f"{where} was read as {app.name} writes it: g and {app.units['gyro']}{sign}.", app.name)
    for group in channels:
        if group.assumed or (group.sensor and group.sensor not in MOTION_SENSORS and not job.files.columns):
            names = ", ".join(table.columns.header[i] for i in group.columns)
            job.note_once(f"{where}: {names} were read as {group.sensor}. --column can say otherwise.", names)
    return recordings


def _is_text(source: Source) -> bool:
    return source.frame is None and source.path.suffix.lower() not in (".parquet", ".json")


def _is_intervals(source: Source) -> bool:
    with suppress(*_UNREADABLE):
        return _is_text(source) and bool(open_intervals(source.path))
    return False


def _likely_header(source: Source, files: Files) -> list[str]:
    with suppress(*_UNREADABLE):
        if _is_text(source) and not files.header and not files.columns:
            head = read_head(source.path, source.encoding or files.encoding)
            return guess_header(head.without_header(["-"] * 3).sample)
    return []


def _unexcused(unread: dict[Source, NoReadingsError], recordings: list[Stored], job: Job) -> list[Source]:
    """A file with no readings is an error, unless it is of a kind that lies beside recordings."""
    exports = {stored.found_in.folder: stored for stored in recordings if stored.app and stored.whole}
    left = []
    for source, error in unread.items():
        export = exports.get(source.folder.parent if source.folder.name == "meta" else source.folder)
        if _is_intervals(source):
            advice = f"{source.shown} holds intervals, not readings. To use it, pass it as --labels."
            if not recordings:
                raise InputError(advice)
            job.note(advice)
        elif not recordings or not (export or source.optional):
            left.append(source)
        elif export and SIDE_FILES.fullmatch(plain_name(source.stem)):
            export.fates.append({source.shown.name: f"{UNUSED}: not motion"})
        else:
            job.note_few(f"Left out {error}", "left out")
    return sorted(left, key=lambda source: source.optional)


def _check_named_columns(recordings: list[Stored], files: Files) -> None:
    """Each column that `--column` names must be read from some file."""
    tables = {id(fates): fates for stored in recordings for fates in stored.fates}.values()
    fates = sorted({(name_and_unit(name)[0], fate) for table in tables for name, fate in table.items()})
    for theirs, (ours, _) in renames(files.columns).items():
        own = [fate for name, fate in fates if name == theirs]
        if not own:
            had = ", ".join(list(dict.fromkeys(name for name, _ in fates))[:30])
            raise InputError(f"--column names {theirs!r}, but the data's columns are {had}.")
        if ours and all(fate.startswith(UNUSED) and not fate.endswith("asked for") for fate in own):
            raise InputError(f"--column names {theirs!r} as {ours}, but it is {own[0]}.")


def _read_files(database: Database, spool: Spool, job: Job) -> list[Stored]:
    files = job.files
    recordings, unread = [], {}
    for source in find_sources(files.paths, database.scratch):
        if files.labels and source.shown.resolve() == Path(files.labels).resolve():
            continue
        try:
            recordings += _read(database, spool, source, job)
        except NoReadingsError as error:
            unread[source] = error
    for source in _unexcused(unread, recordings, job)[:1]:
        if not (header := _likely_header(source, files)):
            raise unread[source]
        reason = "no row names its columns in a known way. Check this guess at them."
        job.needs.add(source.shown, reason, {"--header": ",".join(header)})
        # Read on with the guess, to learn what else is needed.
        recordings += _read(database, spool, source, replace(job, files=replace(files, header=header)))
    if not recordings:
        raise InputError(f"There is no data besides {files.labels}.")
    if files.columns:
        _check_named_columns(recordings, files)
    return recordings


@contextmanager
def open_recordings(
    data: Data, units: Units | None = None, note: Callable[[str], None] = _warn
) -> Iterator[list[Stored]]:
    """The recordings, which wait in a temporary file. `note` is told what was left out or inferred."""
    files = data if isinstance(data, Files) else Files(data)
    if files.labels and not Path(files.labels).is_file():
        raise InputError(f"{files.labels} does not exist.")
    notes: list[str] = []
    job = Job(files, units or Units(), notes.append)
    with tempfile.TemporaryFile(prefix="edge-mtmvis-") as file:
        with ExitStack() as reading:
            scratch = Path(reading.enter_context(tempfile.TemporaryDirectory(prefix="edge-mtmvis-")))
            database = reading.enter_context(closing(Database(scratch)))
            with job.needs.gathered():
                recordings = assemble(_read_files(database, Spool(file), job), job)
            if files.labels:
                with blame(files.labels):
                    apply_intervals(database, Path(files.labels), files, recordings, job.note)
        recordings = relabel(recordings, files, job.note)
        recordings = [take for stored in recordings for take in split_at_breaks(stored, job)]
        for line in notes:  # Not before, so that a refusal stands alone.
            note(line)
        yield recordings


def read_recordings(data: Data, units: Units | None = None) -> Iterator[Recording]:
    """Each recording in turn, whole and in memory."""
    with open_recordings(data, units) as recordings:
        for stored in recordings:
            yield stored.load()


def note_absent_streams(recordings: Sequence[Stored], layout: Layout) -> None:
    """Name the model's streams that recordings lack, which it then answers without."""
    bound = []
    for stored in recordings:
        with suppress(InputError):  # It has none of them, and is skipped with a message of its own.
            bound.append(set(layout.bind(stored.streams, stored.source).values()))
    lacking = {stream: sum(i not in places for places in bound) for i, stream in enumerate(layout.streams)}
    named = [
        f"{stream}" + f" (in {count} of {len(bound)} recordings)" * (count < len(bound))
        for stream, count in lacking.items()
        if count
    ]
    if named:
        _warn(f"The model takes {', '.join(named)}, which the data lacks. Its answers may be worse.")
