"""Limits on latency and size, for a user's CI."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

from edge_mtmvis.errors import InputError
from edge_mtmvis.profiling.probe import Measurement

ENOUGH_FOR_P95 = 20
"""The p95 of fewer paced windows is just the slowest, which would fail builds by chance."""
_MICROSECONDS = {"us": 1, "µs": 1, "ms": 1e3, "s": 1e6}
BYTES = {"B": 1, "kB": 1e3, "MB": 1e6, "KiB": 1 << 10, "MiB": 1 << 20}


def amount(given: float | str | None, option: str, units: Mapping[str, float]) -> float:
    """A number with no unit is in the smallest one, so a slip makes the budget too strict, never too lax."""
    if given is None:
        return math.inf
    scales = {"": 1, **{name.casefold(): scale for name, scale in units.items()}}
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+)(e[+-]?\d+)? *(\D*)", str(given).strip().casefold())
    if not match or match[3] not in scales:
        raise InputError(
            f"{option} takes a number, and one of {', '.join(units)} if you like; got {given!r}."
        )
    return round(float(match[1] + (match[2] or "")) * scales[match[3]], 6)


@dataclass(frozen=True)
class Budget:
    p95_us: float
    size_bytes: float

    @classmethod
    def of(cls, max_p95: float | str | None, max_size: float | str | None) -> Self:
        return cls(amount(max_p95, "--max-p95", _MICROSECONDS), amount(max_size, "--max-size", BYTES))

    def breaches(self, m: Measurement, paced_windows: int) -> Iterator[str]:
        row = f"{m.bundle} on {m.engine} with {m.threads} thread{'s' * (m.threads > 1)}"
        paced = m.paced if paced_windows >= ENOUGH_FOR_P95 else None
        for pace, latency in (("back to back", m.readings_to_label), ("at the real pace", paced)):
            if latency and latency.p95_us > self.p95_us:
                yield (
                    f"{row} takes {latency.p95_us:,} µs from readings to a label at p95, {pace}; "
                    f"--max-p95 is {self.p95_us:,.10g} µs."
                )
        if m.size_bytes > self.size_bytes:
            yield f"{row} has a file of {m.size_bytes:,} bytes; --max-size is {self.size_bytes:,.10g} bytes."
