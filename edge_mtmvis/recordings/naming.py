"""Giving recordings the subjects, labels and views that their paths and the user name."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from edge_mtmvis.errors import InputError
from edge_mtmvis.names import plain_name
from edge_mtmvis.recordings import folders
from edge_mtmvis.recordings.apps import PHONE
from edge_mtmvis.recordings.database import tidy
from edge_mtmvis.recordings.job import Job
from edge_mtmvis.recordings.stored import Stored


def _rename_views(stored: Stored, names: Mapping[str, str]) -> None:
    streams = {(names.get(view, view), sensor): stream for (view, sensor), stream in stored.streams.items()}
    if len(streams) < len(stored.streams):
        raise InputError(f"{stored.source} would have two devices in one view. Give each a name of its own.")
    stored.streams = streams
    stored.own_views = {names.get(view, view) for view in stored.own_views}


def name_views(recordings: list[Stored], option: str | Mapping[str, str] | None) -> None:
    """Apply `--view`, which names the device where the data names none, or renames some."""
    of_apps = [stored for stored in recordings if stored.app and stored.app.view]
    if isinstance(option, str) and "=" in option:
        option = dict(pair.partition("=")[::2] for pair in option.split(","))
    if isinstance(option, str):
        for stored in recordings:
            # An app's word for its only device gives way, but not a name that the file has.
            implied = stored.views - stored.own_views if len(stored.views) == 1 else set()
            _rename_views(stored, dict.fromkeys({"", *implied}, plain_name(option)))
    if any(stored.views - {""} for stored in of_apps):
        for stored in of_apps:
            _rename_views(stored, {"": PHONE})
    if isinstance(option, Mapping):
        names = {plain_name(old): plain_name(new) for old, new in option.items()}
        had = set().union(*(stored.views for stored in recordings))
        if absent := sorted(names.keys() - had):
            raise InputError(
                f"--view renames {absent[0]!r}, but the data has {', '.join(sorted(had)) or 'no view'}."
            )
        for stored in recordings:
            _rename_views(stored, names)


def _stem(stored: Stored) -> str:
    """The name of its file, without the sensor's. An export's files are named by their folder or zip."""
    source = stored.found_in
    if stored.take is None:
        return source.stem
    return stored.take or (source.folders or [source.root.stem])[-1]


def _label_by_names(recordings: list[Stored], job: Job) -> None:
    """Where nothing else labels the data, its files' names may."""
    if any(stored.intervals or stored.labels() for stored in recordings):
        return
    if folders.are_labels(map(_stem, recordings)):
        for stored in recordings:
            stored.label_all(tidy(folders.meaning([folders.FILE_LEVEL], (), _stem(stored)).get("label")))
        job.note("The files' names were read as labels. --folders can say otherwise.")


def name_by_paths(recordings: list[Stored], job: Job) -> None:
    """A file's own columns win."""
    files = job.files
    by_root: dict[Path, list[Stored]] = defaultdict(list)
    for stored in recordings:
        if files.folders or not stored.own_columns:
            by_root[stored.found_in.root].append(stored)
    for root, found in by_root.items():
        if files.folders:
            pattern = folders.parse_pattern(files.folders)
        elif pattern := folders.evident_pattern([stored.found_in.folders for stored in found]):
            job.note(f"The folders in {root} were read as {'/'.join(pattern)}. --folders can say otherwise.")
        # As the shell expands `data/*`.
        of_root = pattern[:1] == ["label"] and len(by_root) > 1 and not files.folders
        person = root.stem if of_root and folders.is_somebody(root.stem) else ""
        for stored in found:
            meaning = folders.meaning(pattern, stored.found_in.folders, _stem(stored))
            names = {level: tidy(name) for level, name in meaning.items()}
            stored.subject = stored.subject or names.get("subject", person)
            stored.session = stored.session or names.get("session", "")
            if "label" in names and not stored.labels():
                stored.label_all(names["label"])
            if "view" in names:
                view = plain_name(names.pop("view"))
                stored.own_views.add(view)
                _rename_views(stored, dict.fromkeys(stored.views - stored.own_views | {""}, view))
                stored.beside = root, stored.subject, *names.values()
    if not (files.folders or files.label or files.labels):
        _label_by_names(recordings, job)
