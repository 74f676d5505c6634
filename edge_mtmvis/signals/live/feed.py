"""One live stream: which of its readings to believe, and the recent ones of those."""

import math
from bisect import bisect_left, bisect_right
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.signals.layout import Layout
from edge_mtmvis.signals.live.buffer import Buffer, Run
from edge_mtmvis.signals.live.checks import RoundingCheck, UnitCheck, check_density, too_far_apart
from edge_mtmvis.signals.live.inbox import Inbox, as_track
from edge_mtmvis.signals.track import Repairs, Track, drop_invalid, put_in_order

_MOST_HELD_RUNS = 8
_FALSE_START_US = 10e6
"""A stream may stutter as it starts. A short run that is earlier than this has a wrong time."""


class Feed:
    """A reading that follows on from the stream's latest goes into `kept`.

    Any other may have a wrong time, so it is `held`, in a run with its neighbours. A run that grows long
    enough to cover a window is real: after a gap it joins `kept`, and behind it the clock may have restarted.
    The others could give no window, so dropping them costs nothing more.

    `began_us` and `latest_us` are the first and last times believed, and `since_us` is where the clock last
    leapt. `current` is where the last reading went: `kept`, or a held run.
    """

    def __init__(self, layout: Layout, place: int, stated: bool, wait_us: float, repairs: Repairs) -> None:
        """`place` is the stream's in the layout, and `stated` says that the user named its unit."""
        self.place, self.stream = place, layout.streams[place]
        self._layout, self._wait_us, self._repairs = layout, wait_us, repairs
        self._gap_us = self.stream.max_gap_s * 1e6
        self._units = UnitCheck(layout, self.stream, stated)
        self._rounding = RoundingCheck(self.stream)
        self._start_afresh()

    def _start_afresh(self) -> None:
        self.kept = self.current = Buffer()
        self.inbox = Inbox(self._gap_us)
        self.held: list[Buffer] = []
        self._run_starts_us: list[float] = []
        self.began_us = math.inf
        self.latest_us = self.since_us = self._horizon_us = -math.inf

    def append(self, time_us: float, x: float, y: float, z: float) -> bool:
        """A shortcut for `add`, which declines unless the reading needs no check and no repair."""
        inbox = self.inbox
        if (
            1.0 <= time_us - self.latest_us < inbox.gap_us
            and math.hypot(x, y, z) < inbox.plain_below
            and not inbox.time_s
        ):
            self.latest_us = (time_us + 0.5) // 1.0
            self.kept.time_us.append(self.latest_us)
            self.kept.xyz.fromlist([x, y, z])
            return True
        return False

    def queue(self, time_s: NDArray[np.float64], xyz: NDArray[np.float32]) -> bool:
        """Put a chunk in the inbox, if its ends follow on. `latest_us` trusts them until `settle`."""
        inbox, first_us, last_us = self.inbox, time_s.item(0) * 1e6, time_s.item(-1) * 1e6
        if (
            1.0 <= first_us - self.latest_us < inbox.gap_us
            and first_us <= last_us < math.inf
            and inbox.plain_below
        ):
            self.latest_us = (last_us + 0.5) // 1.0
            inbox.time_s.frombytes(time_s.tobytes())
            inbox.xyz.frombytes(xyz.tobytes())
            return True
        return False

    def settle(self, plain_us: bytes | None) -> None:
        """Empty the inbox, given what `plain_times` made of it."""
        inbox = self.inbox
        if plain_us is None:
            self.latest_us = self.kept.last_us
            self.add(as_track(np.array(inbox.time_s), np.array(inbox.xyz)))
        else:
            self.kept.time_us.frombytes(plain_us)
            self.kept.xyz += inbox.xyz
        del inbox.time_s[:], inbox.xyz[:]

    def add(self, readings: Track) -> None:
        """Any readings, in any order. Settle the inbox first."""
        repairs = self._repairs
        readings = drop_invalid(readings, repairs)
        if not len(readings.time_us):
            return
        conflicting = repairs.conflicting
        readings = put_in_order(readings, repairs)
        time_us = readings.time_us
        carries_on = time_us[0] == self.current.last_us
        shares_a_time = int(carries_on and readings.xyz[:, 0].tolist() != self.current.xyz[-3:].tolist())
        self._rounding.see(repairs.conflicting - conflicting + shares_a_time, len(time_us) - int(carries_on))
        self._units.see(readings)

        far_behind = int(time_us.searchsorted(self.latest_us - self._wait_us))
        for low, high in pairwise(sorted({0, far_behind, *self._after_gaps(time_us).tolist(), len(time_us)})):
            run = readings.take(slice(low, high))
            if self.latest_us - self._wait_us <= time_us[low] <= self.latest_us + self._gap_us:
                self._keep(run)
            else:
                self._hold(run)
        self._allow_shortcuts()

    def _allow_shortcuts(self) -> None:
        in_doubt = self.held or self._rounding.surplus or self.latest_us < self._horizon_us
        self.inbox.plain_below = 0.0 if in_doubt else self._units.watched_from

    def _after_gaps(self, time_us: NDArray[np.float64]) -> NDArray[np.intp]:
        return (time_us[1:] - time_us[:-1] > self._gap_us).nonzero()[0] + 1

    def _keep(self, run: Track) -> None:
        """Believe these readings. That settles the held runs, unless they are just ahead."""
        self._repairs.late += int(run.time_us.searchsorted(self._horizon_us))
        self.kept.merge(run, self._repairs)
        waiting = []
        for held in sorted(self.held, key=lambda held: held.first_us):
            ahead_us = held.first_us - self.kept.last_us
            if self._is_behind(held):  # It was sent again, or the clock stepped back a little.
                if self._is_long(held):
                    self.since_us = max(self.since_us, self.latest_us)
            elif held.last_us < run.time_us[0] - self._gap_us or ahead_us > self._wait_us:
                self._repairs.stray += len(held.time_us)
            elif ahead_us <= self._gap_us:
                self.kept.merge(held.track(), self._repairs)
            else:
                waiting.append(held)
        self.held, self.current, self.latest_us = waiting, self.kept, self.kept.last_us
        self.began_us = min(self.began_us, self.kept.first_us)
        time_us = np.array(self.kept.time_us)
        self._run_starts_us = [self.kept.first_us, *time_us[self._after_gaps(time_us)].tolist()]

    def _hold(self, run: Track) -> None:
        low_us, high_us = run.time_us[0] - self._gap_us, run.time_us[-1] + self._gap_us
        near = [held for held in self.held if held.last_us >= low_us and held.first_us <= high_us]
        self.current = near[0] if near else Buffer()
        self.current.merge(run, self._repairs)
        if not near:
            self.held.append(self.current)
        if self._is_behind(self.current):
            self._repairs.late += len(run.time_us)
        elif self._is_long(self.current):
            self._leap()
        elif not self.kept.time_us:
            self._check_start()
        if len(self.held) > _MOST_HELD_RUNS:
            oldest = self.held.pop(0)
            self._repairs.stray += 0 if self._is_behind(oldest) else len(oldest.time_us)

    def _check_start(self) -> None:
        check_density(self.stream, self.current)
        if len(self.held) == _MOST_HELD_RUNS and all(len(held.time_us) == 1 for held in self.held):
            step_s = abs(self.held[-1].first_us - self.held[-2].first_us) / 1e6
            raise too_far_apart(self.stream, step_s, self._layout.rate_hz)

    def _leap(self) -> None:
        """Go on from the current run."""
        run = self.current
        self.began_us = min(self.began_us, self.first_held_us(run.first_us))
        self.since_us = run.first_us
        self.held.remove(run)
        self._keep(run.track())

    def _is_behind(self, run: Buffer) -> bool:
        return run.first_us < self.latest_us - self._wait_us

    def _is_long(self, run: Buffer) -> bool:
        """A run may miss either end of a window by one period."""
        return run.last_us - run.first_us >= self._layout.span_us - 2 * self._layout.period_us

    def first_held_us(self, near_us: float) -> float:
        """The earliest held time that could be the start of a recording that is under way at `near_us`."""
        starts_us = (held.first_us for held in self.held if held.first_us >= near_us - _FALSE_START_US)
        return min(starts_us, default=math.inf)

    @property
    def position_us(self) -> float:
        """Where the stream's own clock stands, whether or not it is believed."""
        return self.latest_us if self.current is self.kept else self.current.last_us

    @property
    def is_behind(self) -> bool:
        """Whether the last reading was far earlier than the latest."""
        return self.current is not self.kept and self._is_behind(self.current)

    @property
    def went_back(self) -> bool:
        """Whether that has gone on for a window."""
        return self.is_behind and self._is_long(self.current)

    def restart(self) -> None:
        """Drop everything but the readings on the new clock."""
        run = self.current if self.is_behind else None
        self._start_afresh()
        if run is not None:
            self._repairs.late -= len(run.time_us)
            self._hold(run.track())

    def run_over(self, from_us: float, to_us: float) -> Run | None:
        """The run of kept readings that lasts from one time to the other, if there is one."""
        starts_us, time_us = self._run_starts_us, self.kept.time_us
        begun = bisect_right(starts_us, from_us)
        if not begun:
            return None
        low = bisect_left(time_us, starts_us[begun - 1]) if begun > 1 else 0
        high = bisect_left(time_us, starts_us[begun]) if begun < len(starts_us) else len(time_us)
        return (self.kept, low, high) if high and time_us[high - 1] >= to_us else None

    def next_run_us(self, after_us: float) -> float:
        return next((start_us for start_us in self._run_starts_us if start_us > after_us), math.inf)

    def forget_before(self, horizon_us: float) -> None:
        """Readings from before that time are too late from now on."""
        self._horizon_us = horizon_us
        self.kept.forget_before(horizon_us)
        if self.latest_us < horizon_us:
            self._allow_shortcuts()
