"""Labels that the user replaces, renames, merges or drops."""

from collections.abc import Callable, Collection

import numpy as np

from edge_mtmvis.errors import InputError
from edge_mtmvis.names import folded
from edge_mtmvis.recordings.database import tidy
from edge_mtmvis.recordings.sources import Files
from edge_mtmvis.recordings.stored import Stored


def _drop(stored: Stored, unwanted: Collection[str]) -> None:
    """Write each stream again, without the readings that have these labels."""
    for key, stream in list(stored.streams.items()):
        kept = stream.emptied(with_repairs=True)
        for piece in stream.pieces():
            coded = stored.coded({key: piece})
            codes = [code for code, label in enumerate(coded.labels) if folded(label) in unwanted]
            wanted = ~np.isin(np.asarray(coded.tracks[key].label), codes)
            kept.add(piece.take(wanted))
        stored.replace_stream(key, kept)
    stored.intervals = [i for i in stored.intervals if folded(i.label) not in unwanted or i.routine]


def relabel(recordings: list[Stored], files: Files, note: Callable[[str], None]) -> list[Stored]:
    """Apply `drop_labels` and `relabel`. Both name the labels as the data has them."""
    renames = {folded(tidy(old)): tidy(new) for old, new in files.relabel.items()}
    unwanted = {folded(tidy(label)) for label in files.drop_labels}
    if not renames and not unwanted:
        return recordings
    found: set[str] = set()
    for stored in recordings:
        labels = {folded(label) for label in (*stored.labels(), *(i.label for i in stored.intervals))}
        found |= labels
        if labels & unwanted:
            _drop(stored, unwanted)
        stored.renames = renames
    if absent := sorted((renames.keys() | unwanted) - found):
        note(f"The data has no label {', '.join(absent)}. It has {', '.join(sorted(found)[:30]) or 'none'}.")
    if not any(stored.streams for stored in recordings):
        raise InputError("--drop-label leaves no readings.")
    return [stored for stored in recordings if stored.streams]
