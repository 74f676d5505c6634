"""What the checks of gravity and of rotation share, and the check that a stream is from one device."""

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.errors import InputError
from edge_mtmvis.recordings.layouts import rate_of
from edge_mtmvis.recordings.spooled import SpooledStream
from edge_mtmvis.recordings.stored import Stored
from edge_mtmvis.signals.layout import StreamKey
from edge_mtmvis.signals.units import scale_of, unit_of, with_sign_of

_SLOWEST_HZ = 15
"""Below this, a runner's own readings may alternate."""


def rate_hz(stream: SpooledStream) -> float:
    return rate_of(stream.sample().time_us[:1000])


def blocks(xyz: NDArray[np.float32], size: float) -> NDArray[np.float32]:
    """Readings [3, N] as [3, blocks, size]."""
    count = max(min(round(size), xyz.shape[1]), 1)
    return xyz[:, : xyz.shape[1] // count * count].reshape(3, -1, count)


def lengths(xyz: NDArray[np.float32]) -> NDArray[np.float32]:
    found: NDArray[np.float32] = np.sqrt(np.einsum("a...,a...->...", xyz, xyz))
    return found


def factor_to(stream: SpooledStream, sensor: str, unit: str) -> float:
    """What turns the stream into what it would be if the file were in this unit."""
    return scale_of(sensor, unit) / scale_of(sensor, stream.unit or unit_of(sensor))


def convert(stored: Stored, key: StreamKey, unit: str) -> None:
    stream = stored.streams[key]
    unit = with_sign_of(stream.unit, unit)
    converted, factor = stream.emptied(with_repairs=True), np.float32(factor_to(stream, key[1], unit))
    for piece in stream.pieces():
        converted.add(piece._replace(xyz=piece.xyz * factor))
    converted.unit, converted.unit_from = unit, "option"
    stored.replace_stream(key, converted)


def check_one_device(stored: Stored, stream: SpooledStream, named: bool) -> None:
    """Refuse rows that alternate between devices or recordings: each is then far from the one before.

    Rows that were shuffled or shared their times need less to be refused, and a `named` view more.
    """
    if not stream.can_be_judged or (named and not stream.doubtful):
        return
    per_second = rate_hz(stream)
    xyz = stream.sample().xyz[:, :4000]
    lags = range(1, min(9 if stream.doubtful else 4, round(per_second / 4) + 1, xyz.shape[1] // 4))
    if per_second < _SLOWEST_HZ or len(lags) < 2:
        return
    first, *further = (lengths(xyz[:, lags[-1] :] - xyz[:, lags[-1] - lag : -lag]) for lag in lags)
    jumps_back = (first > 3 * np.min(further[:2], axis=0)) & (first > lengths(xyz).mean() / 4)
    rougher = stream.doubtful and first.mean() > 1.3 * min(distances.mean() for distances in further)
    if jumps_back.mean() > 0.2 or rougher:
        raise InputError(
            f"{stored.where}: its rows seem to alternate between several devices or recordings. Name the "
            "column that tells them apart, as in --column view=NAME or --column recording=NAME, or add one."
        )
