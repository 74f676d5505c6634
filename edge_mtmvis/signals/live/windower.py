"""Deciding when each live window is due, and cutting it."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.signals.layout import Layout
from edge_mtmvis.signals.live.cutter import Cut, Cutter, Plan
from edge_mtmvis.signals.live.feed import Feed
from edge_mtmvis.signals.live.inbox import as_track, plain_times
from edge_mtmvis.signals.live.pace import LONGEST_LAG_US, Pace
from edge_mtmvis.signals.resample import MARGIN_SAMPLES, oversampling_of
from edge_mtmvis.signals.track import Repairs

_MOST_AT_ONCE = 64
"""Windows that are cut together."""


class Windower:
    """Gives the windows of `cut_windows`, each as soon as every stream has completed it or is overdue.

    Give readings to `add`. For a single one, `Feed.append` and then `advance` is quicker.
    """

    def __init__(self, layout: Layout, stated: Mapping[int, bool], wait_s: float, repairs: Repairs) -> None:
        """`stated` has the places of the streams at hand, and whether the user named the unit of each."""
        self._layout = layout
        self._margin_us = MARGIN_SAMPLES * layout.period_us
        # Until a silence is long enough to be a gap, the next reading may still belong to the window.
        longest_gap_us = max(stream.max_gap_s for stream in layout.streams) * 1e6
        self._wait_us = max(wait_s * 1e6, longest_gap_us + self._margin_us)
        self._most_queued_s = (self._wait_us + layout.span_us) / 1e6
        self.feeds = [Feed(layout, place, stated[place], self._wait_us, repairs) for place in sorted(stated)]
        self._cutter = Cutter(layout)
        self._pace = Pace(self.feeds, self._wait_us, layout.hop_us)
        self._reach_us = dict.fromkeys(self.feeds, 0.0)  # How far past a window's end each must come.
        self._origin_us = math.inf
        self._move_to(0)

    def _move_to(self, number: int) -> None:
        self._number = number
        self._start_us = self._origin_us + number * self._layout.hop_us
        self._last_us = self._start_us + self._layout.span_us
        self._awaited = 0  # The first feed that this window may still be waiting for.

    def add(self, feed: Feed, time_s: NDArray[np.float64], xyz: NDArray[np.float32]) -> list[Cut]:
        """Take one or more readings, and return the windows that are then due."""
        # The pace must not be set by a leap that nobody has looked into.
        queued_s = feed.inbox.time_s
        if queued_s and queued_s[-1] - queued_s[0] > self._most_queued_s:
            self.settle()
        stood_us = feed.latest_us
        if feed.queue(time_s, xyz):
            return self.advance(feed, stood_us)
        self.settle()
        stood_us, cuts = feed.latest_us, []
        feed.add(as_track(time_s, xyz))
        if self._clock_restarted(feed):
            cuts, stood_us = self.flush(), -math.inf
            self._restart()
        self._cutter.forget()
        self._place_origin()
        return cuts + self.advance(feed, stood_us)

    def advance(self, feed: Feed, stood_us: float) -> list[Cut]:
        """The windows that are due after a push to a stream whose latest reading was at `stood_us`."""
        self._pace.hear(feed, stood_us)
        if feed.latest_us < self._last_us or not self._is_due():
            return []
        self.settle()
        return self._cut_due(ended=False)

    def flush(self) -> list[Cut]:
        """The windows that were still waiting. The recording ends with them."""
        self.settle()
        return self._cut_due(ended=True) if self._origin_us < math.inf else []

    def settle(self) -> None:
        """Check and keep the readings in the inboxes. That may take back what a stream seemed to have."""
        feeds = [feed for feed in self.feeds if feed.inbox.time_s]
        if not feeds:
            return
        for feed, plain_us in zip(feeds, plain_times([feed.inbox for feed in feeds]), strict=True):
            feed.settle(plain_us)
            if plain_us is None:
                self._cutter.forget()
                self._awaited = 0

    def _clock_restarted(self, feed: Feed) -> bool:
        """Whether this stream went back, and no other is carrying on with the old clock."""
        if not feed.went_back:
            return False
        run = feed.current
        agreed = all(other.position_us <= run.last_us + self._wait_us for other in self._pace.delivering)
        return agreed or run.last_us - run.first_us > LONGEST_LAG_US

    def _restart(self) -> None:
        self._pace.restart()
        self._pace.delivering = {feed for feed in self.feeds if feed.is_behind}
        for feed in self.feeds:
            feed.restart()
        self._origin_us = math.inf
        self._move_to(0)

    def _place_origin(self) -> None:
        """It is the earliest reading, as in a file, even if that comes in a late batch."""
        origin_us = min(feed.began_us for feed in self.feeds)
        if self._number == 0:
            origin_us = min(origin_us, *(feed.first_held_us(origin_us) for feed in self.feeds))
        origin_us, number = min(origin_us, self._origin_us), self._number
        if number:  # Go on from the nearest window on the new grid.
            number += math.floor((self._origin_us - origin_us) / self._layout.hop_us + 0.5)
        self._origin_us = origin_us
        self._move_to(number)

    def _is_due(self) -> bool:
        """Whether every stream has all the readings that the next window will use, or is overdue."""
        feeds, last_us = self.feeds, self._last_us
        while self._awaited < len(feeds):
            feed = feeds[self._awaited]
            if feed.latest_us < last_us + self._reach_us[feed] and not self._pace.gives_up(feed, last_us):
                return False
            self._awaited += 1
        return True

    def _plan(self) -> Plan:
        """A stream is present if one run covers the window, give or take a period at either end.

        If its readings turn out to be dense enough to filter, the window needs some after its end too.
        """
        start_us, last_us, layout = self._start_us, self._last_us, self._layout
        from_us, to_us = start_us + layout.period_us, last_us - layout.period_us
        plan: Plan = defaultdict(dict)
        for feed in self.feeds:
            run = feed.run_over(from_us, to_us)
            if run is None:
                continue
            readings = bisect_right(feed.kept.time_us, last_us) - bisect_left(feed.kept.time_us, start_us)
            factor = oversampling_of(readings, layout.window_samples)
            plan[factor][feed.place] = run
            reach_us = self._margin_us if factor > 1 else 0.0
            if reach_us != self._reach_us[feed]:
                self._reach_us[feed], self._awaited = reach_us, 0
        return plan

    def _due_plans(self, ended: bool) -> Iterator[tuple[int, Plan]]:
        """Step through the windows that are due, and yield those in which a stream is present."""
        while ended or self._is_due():
            plan = self._plan()
            if not (ended or self._is_due()):  # Planning found a stream that must come further.
                return
            if plan:
                yield self._number, plan
                self._pace.count_window()
                self._move_to(self._number + 1)
            elif not self._skip_silence(ended):
                return

    def _cut_due(self, ended: bool) -> list[Cut]:
        """Neighbours with the same plan are cut together, which makes a long push cheap."""
        cuts = []
        for plan, alike in groupby(self._due_plans(ended), key=itemgetter(1)):
            numbers = [number for number, _ in alike]
            for first in numbers[::_MOST_AT_ONCE]:
                count = min(numbers[-1] + 1 - first, _MOST_AT_ONCE)
                cuts.append(self._cutter.cut(plan, self._origin_us, first, count))
        if self._number:
            self._forget_used()
        return cuts

    def _forget_used(self) -> None:
        # Half a hop more is kept than the filter needs, in case the origin moves.
        horizon_us = self._start_us - self._margin_us - self._layout.hop_us / 2
        answered_us = self._last_us - self._layout.hop_us
        for feed in self.feeds:
            feed.forget_before(horizon_us)
            if horizon_us < feed.latest_us < answered_us + self._reach_us[feed]:
                self._cutter.forget()  # It was overdue, so its last value stood in for those to come.

    def _skip_silence(self, ended: bool) -> bool:
        """Move on to the first window that a stream may yet cover. False if there is none."""
        layout, start_us = self._layout, math.inf
        for feed in self.feeds:
            start_us = min(start_us, feed.next_run_us(self._start_us + layout.period_us) - layout.period_us)
            if not ended:
                settled_us = max(feed.latest_us - self._margin_us, self._pace.overdue_until_us(feed))
                start_us = min(start_us, max(settled_us, self._last_us) - layout.span_us)
        if start_us == math.inf:
            return False
        self._move_to(max(self._number + 1, math.floor((start_us - self._origin_us) / layout.hop_us)))
        return True
