"""A recording, whole and in memory."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.recordings.cells import UNIX_TIME_US
from edge_mtmvis.signals.dataset import SessionKind
from edge_mtmvis.signals.layout import UNNAMED_SUBJECT, Layout, StreamKey
from edge_mtmvis.signals.track import Repairs, Track

Identity = tuple[str, str, str]
"""A recording's subject, name and file."""


@dataclass
class Recording:
    """Streams on one clock. A track's codes index `labels` and `routines`.

    `spare` streams are derived from the others: a model may ask for them, but a new one leaves them out.
    `named_session` is from the `session` column.
    """

    subject: str
    name: str
    source: str
    tracks: dict[StreamKey, Track] = field(default_factory=dict)
    labels: list[str] = field(default_factory=list)
    repairs: Repairs = field(default_factory=Repairs)
    routines: list[str] = field(default_factory=list)
    spare: Collection[StreamKey] = ()
    named_session: str = ""

    @property
    def identity(self) -> Identity:
        """As `Dataset.recordings` has it."""
        return self.subject or UNNAMED_SUBJECT, self.name, self.source

    @property
    def unix_start_us(self) -> float | None:
        """When it began, if its clock tells the date."""
        first_us = min((float(track.time_us[0]) for track in self.tracks.values()), default=0)
        return first_us if UNIX_TIME_US[0] < first_us < UNIX_TIME_US[1] else None

    @property
    def session_kind(self) -> SessionKind:
        if self.named_session:
            return "column"
        return "date" if self.unix_start_us else "recording"

    @property
    def session(self) -> str:
        """The `session` column, else the date in UTC on which it began, else its own name."""
        if self.named_session:
            return self.named_session
        if start_us := self.unix_start_us:
            return datetime.fromtimestamp(start_us / 1e6, UTC).date().isoformat()
        return self.name

    def bind(self, layout: Layout) -> tuple[dict[int, Track], float]:
        """The tracks that a model takes, by their place in its input, and their first timestamp."""
        bound = layout.bind(self.tracks, self.source)
        tracks = {index: self.tracks[key] for key, index in bound.items()}
        return tracks, min(float(track.time_us[0]) for track in tracks.values())

    def label_names(self, codes: NDArray[np.int32]) -> list[str]:
        """The label of each code, which is empty for `UNLABELLED`."""
        names = [*self.labels, ""]
        return [names[code] for code in codes.tolist()]
