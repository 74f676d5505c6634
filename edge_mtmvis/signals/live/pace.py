"""How long to wait for a stream that is behind the others. The readings' own times are the only clock."""

import math

from edge_mtmvis.signals.live.checks import ReadingsError
from edge_mtmvis.signals.live.feed import Feed

DEFAULT_WAIT_S = 2.0
LONGEST_LAG_US = 60e6
"""Batches up to this long are waited for."""
_STEADY_FOR_US, _STEADY_WITHIN_US = 2e6, 1e6
"""A stream that is delivering a batch or a backlog gains on the others far faster than this."""


class Pace:
    """`_now_us` is the furthest that any stream stood before one of its pushes, and `_leader` is that stream.

    A stream that delivers in batches, or late, shows how far it can lag. For the next minute of windows, the
    wait is longer by that lag. A stream that has not begun, or overran the wait, gets the plain wait.
    """

    def __init__(self, feeds: list[Feed], wait_us: float, hop_us: float) -> None:
        self._feeds, self._wait_us = feeds, wait_us
        self._same_clock_us = max(wait_us, DEFAULT_WAIT_S * 1e6)
        self._windows_remembered = LONGEST_LAG_US / hop_us
        self._lag_us, self._windows_since_lag = 0.0, 0
        self.delivering: set[Feed] = set()
        self.restart()

    def restart(self) -> None:
        """The clock starts again, and the sensors deliver as they did."""
        self._now_us = -math.inf
        self._leader = self._feeds[0]
        self._trailing: dict[Feed, tuple[float, float]] = {}

    def hear(self, feed: Feed, stood_us: float) -> None:
        """Note a push to a stream whose latest reading was at `stood_us`."""
        if feed.latest_us > stood_us:
            self.delivering.add(feed)
        if stood_us < feed.since_us:
            stood_us = feed.since_us
        if stood_us > self._now_us:
            self._now_us, self._leader = stood_us, feed
        elif stood_us < self._now_us - self._wait_us:
            self._learn_lag(feed, stood_us)
            self._check_clock(feed)
            return
        if self._trailing:
            self._trailing.pop(feed, None)

    def _learn_lag(self, feed: Feed, stood_us: float) -> None:
        lag_us = self._now_us - max(stood_us, self._leader.since_us)
        if feed.latest_us > stood_us and self._wait_us < lag_us <= LONGEST_LAG_US + self._wait_us:
            self._lag_us, self._windows_since_lag = max(self._lag_us, lag_us), 0

    def _check_clock(self, feed: Feed) -> None:
        """Refuse a stream that stays the same long way behind another, unless they set out together."""
        behind_us = self._now_us - feed.position_us
        since_us = feed.since_us if feed.current is feed.kept else feed.current.first_us
        together = abs(since_us - self._leader.since_us) <= self._same_clock_us and not feed.is_behind
        if together or not self._same_clock_us < behind_us < math.inf:
            self._trailing.pop(feed, None)
            return
        then_us, was_behind_us = self._trailing.setdefault(feed, (self._now_us, behind_us))
        if self._now_us - then_us < _STEADY_FOR_US:
            return
        if abs(behind_us - was_behind_us) <= _STEADY_WITHIN_US:
            raise ReadingsError(
                f"The clock of {self._leader.stream} is {behind_us / 1e6:.1f} s ahead of that of "
                f"{feed.stream}. Put all sensors on one clock. If the readings only arrive that much "
                "later, raise wait_s."
            )
        self._trailing[feed] = self._now_us, behind_us

    def overdue_until_us(self, feed: Feed) -> float:
        """Windows that end by this time wait no longer for the stream. A leap of the clock is no wait."""
        until_us = self._now_us - self._wait_us - (self._lag_us if feed in self.delivering else 0)
        return until_us if until_us >= self._leader.since_us else -math.inf

    def gives_up(self, feed: Feed, last_us: float) -> bool:
        """Whether a window that ends then goes ahead without the stream. If so, the stream has stopped."""
        if last_us > self._now_us - self._wait_us or last_us > self.overdue_until_us(feed):
            return False
        self.delivering.discard(feed)
        return True

    def count_window(self) -> None:
        self._windows_since_lag += 1
        if self._windows_since_lag > self._windows_remembered:
            self._lag_us = 0.0
