"""What a model listens to: its streams, its rate and its window."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from edge_mtmvis.choices import ViewBy
from edge_mtmvis.errors import InputError

StreamKey = tuple[str, str]
"""A view and a sensor. The view is empty where the data names none."""

UNNAMED_VIEW = "device"
UNNAMED_SUBJECT = "wearer"
MAX_STREAMS = 128
MAX_WINDOW_SAMPLES = 4096
MIN_WINDOW_SAMPLES = 8


@dataclass(frozen=True)
class StreamSpec:
    """One three-axis sensor on one device. A longer silence than `max_gap_s` is a gap."""

    view: str
    sensor: str
    max_gap_s: float = 0.5

    def __str__(self) -> str:
        return f"{self.view}/{self.sensor}"


@dataclass(frozen=True)
class Layout:
    """The streams in the order of the model's input, and how they are cut into windows."""

    streams: tuple[StreamSpec, ...]
    rate_hz: float
    window_samples: int
    hop_samples: int
    view_by: ViewBy = "position"

    def __post_init__(self) -> None:
        if not 1 <= len(self.streams) <= MAX_STREAMS:
            raise InputError(f"Found {len(self.streams)} streams; a model takes 1 to {MAX_STREAMS}.")
        if not MIN_WINDOW_SAMPLES <= self.window_samples <= MAX_WINDOW_SAMPLES:
            raise InputError(
                f"A window holds {self.window_samples} samples at {self.rate_hz:g} Hz; it must hold "
                f"{MIN_WINDOW_SAMPLES} to {MAX_WINDOW_SAMPLES}. Change --window."
            )
        if not (self.rate_hz > 0 and 1 <= self.hop_samples <= self.window_samples):
            raise InputError("The rate must be positive, and the hop from one sample to one window.")

    @cached_property
    def period_us(self) -> float:
        return 1e6 / self.rate_hz

    @cached_property
    def hop_us(self) -> float:
        return self.hop_samples * self.period_us

    @cached_property
    def span_us(self) -> float:
        """From a window's first sample to its last."""
        return (self.window_samples - 1) * self.period_us

    @property
    def window_s(self) -> float:
        return self.window_samples / self.rate_hz

    @property
    def hops_apart(self) -> int:
        """Windows that start this many hops apart share no sample."""
        return -(-self.window_samples // self.hop_samples)

    @property
    def feed(self) -> tuple[object, ...]:
        """Equal for models that take the same windows."""
        return *map(str, self.streams), self.rate_hz, self.window_samples, self.hop_samples

    @cached_property
    def views(self) -> tuple[str, ...]:
        """The positions or devices, as the data's `view` column names them."""
        return tuple(dict.fromkeys(stream.view for stream in self.streams))

    @cached_property
    def network_views(self) -> tuple[int, ...]:
        """For each stream, the index of the view that the network puts it in."""
        if self.view_by == "sensor":
            return tuple(range(len(self.streams)))
        return tuple(self.views.index(stream.view) for stream in self.streams)

    @cached_property
    def _indices(self) -> dict[StreamKey, int]:
        indices = {(s.view, s.sensor): index for index, s in enumerate(self.streams)}
        if len(self.views) == 1:
            indices |= {("", s.sensor): index for index, s in enumerate(self.streams)}
        return indices

    def find(self, key: StreamKey) -> int | None:
        """The stream's place in the model's input, or None if the model does not use it."""
        return self._indices.get(key)

    def bind(self, keys: Collection[StreamKey], source: str) -> dict[StreamKey, int]:
        """Match a recording's streams to the model's by name. The rest are left out."""
        # A model whose training data named no view fits any one device.
        any_device = self.views == (UNNAMED_VIEW,) and len({view for view, _ in keys}) == 1
        found = {key: self.find(("", key[1]) if any_device else key) for key in keys}
        bound = {key: index for key, index in found.items() if index is not None}
        if not bound:
            have = ", ".join(sorted(f"{view}/{sensor}".lstrip("/") for view, sensor in keys))
            raise InputError(
                f"{source} has {have}, but the model takes {', '.join(map(str, self.streams))}. "
                "Name the device in a `view` column and the sensor as the model does."
            )
        return bound
