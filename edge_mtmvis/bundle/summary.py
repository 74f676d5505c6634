"""The manifest's `summary`, which only `teach` reads. export/README.md has its format."""

import base64
from collections.abc import Mapping

import numpy as np
from pydantic import Field

from edge_mtmvis.prototypes.fuzzy import Array
from edge_mtmvis.prototypes.summary import Summary, on_all_streams
from edge_mtmvis.spec import Extensible

_HALF = np.dtype("<f2")


class SummaryEntry(Extensible):
    """One activity, or the background. Values are little-endian float16, in Base64, stream after stream."""

    label: str
    recall: float = Field(description="The model's, in percent, on windows made up from its memory.")
    streams: list[int] = Field(min_length=1)
    means: str
    spreads: str


def _packed(values: Array) -> str:
    limit = np.finfo(_HALF).max
    return base64.b64encode(values.clip(-limit, limit).astype(_HALF).tobytes()).decode()


def _unpacked(text: str) -> Array:
    return np.frombuffer(base64.b64decode(text), _HALF).astype(np.float32)


def entries_of(summary: Summary, recalls: Mapping[str, float]) -> list[SummaryEntry]:
    return [
        SummaryEntry(
            label=label,
            recall=round(recalls[label], 1),
            streams=np.flatnonzero(seen).tolist(),
            means=_packed(mean[seen]),
            spreads=_packed(np.sqrt(variance[seen])),
        )
        for label, (mean, variance, seen) in summary.moments.items()
    ]


def summary_of(entries: list[SummaryEntry], streams: int) -> Summary:
    moments = {}
    for entry in entries:
        mean, variance = _unpacked(entry.means), np.square(_unpacked(entry.spreads))
        moments[entry.label] = on_all_streams(entry.streams, mean, variance, streams)
    return Summary(moments)
