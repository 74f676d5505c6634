"""Clips, one gesture to a recording, joined by made-up pauses into recordings like those of a live device."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.names import UNKNOWN, folded
from edge_mtmvis.recordings.events import fullest_track, sole_interval
from edge_mtmvis.recordings.layouts import rate_of
from edge_mtmvis.recordings.recording import Recording
from edge_mtmvis.signals.events import SHORT_S, Interval
from edge_mtmvis.signals.layout import StreamKey
from edge_mtmvis.signals.track import Repairs, Track
from edge_mtmvis.signals.units import GRAVITY

Values = NDArray[np.float64]

_PARTS = 5
"""A person's clips go into this many recordings, so that whole ones can be set aside."""
_REPETITIONS, _MOST_ROUNDS = 80, 8
"""Clips are repeated until each label has about so many."""
_PAUSE_S = (0.4, 4.0)
_END_PAUSE_S = 3.0
_BETWEEN_ROUNDS_S = 60.0
"""A gap, so that no window holds two rounds."""
_SPEED_SPREAD, _STRENGTH_SPREAD = 0.12, 0.12
"""Of the logarithms, in repeats."""
_FIDGET = (0.02, 1.0)
"""The spread of a pause's slow motion, in m/s². Rates of turn get `_TURN_FIDGET` of it."""
_TURN_FIDGET = 0.3
_FIDGET_HZ = (1.0, 8.0)
_SETTLING_S = 0.1
_POSE_S = 0.2
_SMOOTHED_S, _MOVING_SHARE = 0.3, 0.1
"""A clip's gesture is where its motion, smoothed over that time, reaches this share of its peak."""
_POSES = ("acc", "gravity", "mag")
"""These sensors hold a value at rest. The others return to zero."""


@dataclass
class Joined(Recording):
    """From `repeats_from_us` on, its `clips` come again: in another order, and a little faster or slower."""

    repeats_from_us: float = math.inf
    clips: int = 0


class _Clip(NamedTuple):
    """`values` are [3, N] on one even clock. Its label holds for the samples `labelled`."""

    label: str
    values: Mapping[StreamKey, Values]
    labelled: slice


def gesture_in(recording: Recording, sole: Interval) -> Interval:
    """The clip without the rest before and after its gesture."""
    time_us, xyz, *_ = fullest_track(recording)
    width = min(max(round(_SMOOTHED_S * len(time_us) / (sole.end_s - sole.start_s)), 1), len(time_us) - 1)
    motion = np.convolve(np.linalg.norm(np.diff(xyz, axis=1), axis=0), np.ones(width) / width, "same")
    quietest = np.quantile(motion, 0.05)
    moving = np.flatnonzero(motion >= min(_MOVING_SHARE * motion.max() + quietest, motion.max() / 4))
    return Interval(float(time_us[moving[0]]) / 1e6, float(time_us[moving[-1] + 1]) / 1e6, sole.label)


def _clip(
    recording: Recording, events: Collection[str], rate_hz: float, speed: float, strength: float
) -> _Clip:
    sole = sole_interval(recording)
    assert sole, "Only clips are joined."
    gesture = gesture_in(recording, sole) if folded(sole.label) in events else sole
    time_s = sole.start_s + np.arange(0, sole.end_s - sole.start_s, speed / rate_hz)
    values = {}
    for key, track in recording.tracks.items():
        even = np.array([np.interp(time_s * 1e6, track.time_us, axis) for axis in track.xyz])
        mean = even.mean(axis=1, keepdims=True)
        values[key] = mean + strength * (even - mean)
    low, high = time_s.searchsorted([gesture.start_s, gesture.end_s], "right")
    return _Clip(sole.label, values, slice(max(low - 1, 0), high))


def _pose(sensor: str, values: Values) -> Values:
    """What the sensor would read at rest, from readings [3, N] at one end of a clip."""
    mean: Values = values.mean(axis=1, keepdims=True) * (sensor in _POSES)
    return mean * GRAVITY / max(float(np.linalg.norm(mean)), 1e-6) if sensor in ("acc", "gravity") else mean


def _pause(before: _Clip, after: _Clip, seconds: float, rate_hz: float, rng: np.random.Generator) -> _Clip:
    """A drift from one clip's last pose to the next one's first, with some fidgeting."""
    time_s = np.arange(max(round(seconds * rate_hz), 2)) / rate_hz
    fidget, fidget_hz = (math.exp(rng.uniform(*np.log(bounds))) for bounds in (_FIDGET, _FIDGET_HZ))
    drift_s = rng.uniform(min(0.3, seconds), seconds)
    progress = np.clip((time_s - rng.uniform(0, seconds - drift_s)) / drift_s, 0, 1)
    eased, edge = progress**2 * (3 - 2 * progress), max(round(_POSE_S * rate_hz), 1)
    knots_s = np.arange(0, seconds + 1, 0.5 / fidget_hz)
    values = {}
    for key, ending in before.values.items():
        sensor, beginning = key[1], after.values[key]
        first, last = _pose(sensor, ending[:, -edge:]), _pose(sensor, beginning[:, :edge])
        noise = np.array([np.interp(time_s, knots_s, axis) for axis in rng.normal(size=(3, len(knots_s)))])
        spread = fidget if sensor.endswith("acc") else 0 if sensor in _POSES else _TURN_FIDGET * fidget
        rest = first + (last - first) * eased + spread * noise
        # A jump where a clip begins or ends would give the gesture away.
        rest += (ending[:, -1:] - rest[:, :1]) * np.exp(-time_s / _SETTLING_S)
        values[key] = rest + (beginning[:, :1] - rest[:, -1:]) * np.exp(-time_s[::-1] / _SETTLING_S)
    return _Clip(UNKNOWN, values, slice(0))


def _round(clips: Sequence[_Clip], rate_hz: float, rng: np.random.Generator) -> Iterator[_Clip]:
    """The clips in a random order, with a pause before and after each."""
    shuffled = [clips[place] for place in rng.permutation(len(clips))]
    yield _pause(shuffled[-1], shuffled[0], _END_PAUSE_S, rate_hz, rng)
    for place, clip in enumerate(shuffled, 1):
        seconds = math.exp(rng.uniform(*np.log(_PAUSE_S))) if place < len(shuffled) else _END_PAUSE_S
        yield clip
        yield _pause(clip, shuffled[place % len(shuffled)], seconds, rate_hz, rng)


def _join(
    parts: Sequence[Sequence[Recording]], events: Collection[str], rounds: int, rng: np.random.Generator
) -> Joined:
    """One recording with all rounds of each part in turn. The clips have the same streams."""
    clips = [clip for part in parts for clip in part]
    rate_hz = max(rate_of(track.time_us) for track in clips[0].tracks.values() if len(track.time_us) > 1)
    labels = [UNKNOWN, *sorted({label for clip in clips for label in clip.labels} - {UNKNOWN})]
    pieces, times_us, start_us = list[_Clip](), [], clips[0].unix_start_us or 0.0
    for part in parts:
        for number in range(rounds):
            changes = np.exp(rng.normal(0, [_SPEED_SPREAD, _STRENGTH_SPREAD], (len(part), 2)) * bool(number))
            varied = [
                _clip(clip, events, rate_hz, *change) for clip, change in zip(part, changes, strict=True)
            ]
            pieces += (new := list(_round(varied, rate_hz, rng)))
            times_us.append(start_us + np.rint(np.arange(sum(map(_samples, new))) * 1e6 / rate_hz))
            start_us = times_us[-1][-1] + _BETWEEN_ROUNDS_S * 1e6
    codes = [np.zeros(_samples(piece), np.int32) for piece in pieces]
    for piece, own in zip(pieces, codes, strict=True):
        own[piece.labelled] = labels.index(piece.label)
    time_us, label, repairs = np.concatenate(times_us), np.concatenate(codes), Repairs()
    tracks = {
        key: Track(time_us, np.hstack([piece.values[key] for piece in pieces]).astype(np.float32), label)
        for key in clips[0].tracks
    }
    for clip in clips:
        repairs.add(clip.repairs)
    name = f"{clips[0].name} and {len(clips) - 1} more clips" if len(clips) > 1 else clips[0].name
    whole = replace(clips[0], name=name, tracks=tracks, labels=labels, repairs=repairs, routines=[])
    return Joined(**vars(whole), repeats_from_us=float(times_us[0][-1]), clips=len(clips))


def _samples(clip: _Clip) -> int:
    return int(next(iter(clip.values.values())).shape[1])


def _parts(by_label: Mapping[str, Sequence[Recording]]) -> list[list[Recording]]:
    """Each has a share of each label's clips. Neighbours stay together, since they are most alike."""
    parts = defaultdict(list)
    for clips in by_label.values():
        for place, clip in enumerate(clips):
            parts[place * _PARTS // len(clips)].append(clip)
    return [parts[number] for number in sorted(parts)]


def with_clips_joined(
    recordings: Sequence[Recording], events: Collection[str], apart: bool
) -> list[Recording]:
    """Clips are the recordings that are all one event, or all one other label and as short.

    Only those of one person and session are joined. Without `apart`, their parts follow one another in one
    recording, so that its end holds clips that the rest does not.
    """
    others, counts = [], Counter[str]()
    groups: dict[object, dict[str, list[Recording]]] = defaultdict(lambda: defaultdict(list))
    for recording in sorted(recordings, key=lambda r: (r.subject, r.source, r.name.zfill(200))):
        sole = sole_interval(recording)
        if sole and (folded(sole.label) in events or sole.end_s - sole.start_s <= SHORT_S):
            session = recording.session if recording.session_kind != "recording" else ""
            group = recording.subject, session, frozenset(recording.tracks)
            groups[group][folded(sole.label)].append(recording)
            counts[folded(sole.label)] += 1
        else:
            others.append(recording)
    if not counts:
        return others
    rounds = min(math.ceil(_REPETITIONS / np.median(list(counts.values()))), _MOST_ROUNDS)
    rng = np.random.default_rng(0)
    for parts in map(_parts, groups.values()):
        others += [_join(some, events, rounds, rng) for some in ([[p] for p in parts] if apart else [parts])]
    return others
