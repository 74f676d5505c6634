"""A stage as bytes. export/protocol.md defines the format."""

import io
import struct
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.errors import InputError, TooLargeError
from edge_mtmvis.limits import MAX_ACTIVITIES, MAX_NAME_CHARACTERS, MAX_STAGE_BYTES, MAX_STAGE_WINDOWS
from edge_mtmvis.names import checked_name

MEDIA_TYPE = "application/octet-stream"
DESCRIPTORS = 64
"""For each stream."""
_MAGIC = b"MTMS"
_VERSION = 1
_HEADER = struct.Struct(">4sH16sHHI")
_LARGEST = float(np.finfo(np.float16).max)


def windows_that_fit(streams: int) -> int:
    """How many windows one stage can surely hold."""
    labels = MAX_ACTIVITIES * (2 + 4 * MAX_NAME_CHARACTERS)
    return min(
        (MAX_STAGE_BYTES - _HEADER.size - labels) // (1 + streams * (1 + 2 * DESCRIPTORS)), MAX_STAGE_WINDOWS
    )


def _check_counts(labels: int, windows: int) -> None:
    if windows > MAX_STAGE_WINDOWS:
        raise TooLargeError(
            f"The stage has {windows:,} windows; the limit is {MAX_STAGE_WINDOWS:,}. Split it."
        )
    if labels > MAX_ACTIVITIES:
        raise TooLargeError(f"The stage has {labels:,} activities; the limit is {MAX_ACTIVITIES}.")
    if not windows:
        raise InputError("The stage has no window.")


@dataclass(frozen=True)
class Upload:
    """`label` [N] indexes `labels`. `descriptors` [N, streams, 64] count only where `present`."""

    descriptor_id: str
    labels: tuple[str, ...]
    label: NDArray[np.int64]
    present: NDArray[np.bool_]
    descriptors: NDArray[np.float32]

    def encode(self) -> bytes:
        windows, streams = self.present.shape
        _check_counts(len(self.labels), windows)
        names = [checked_name(label).encode() for label in self.labels]
        return b"".join(
            [
                _HEADER.pack(_MAGIC, _VERSION, self.descriptor_id.encode(), streams, len(names), windows),
                *(len(name).to_bytes(2) + name for name in names),
                self.label.astype(np.uint8).tobytes(),
                self.present.astype(np.uint8).tobytes(),
                self.descriptors[self.present].clip(-_LARGEST, _LARGEST).astype(">f2").tobytes(),
            ]
        )

    @classmethod
    def decode(cls, body: bytes, descriptor_id: str, streams: int) -> Self:
        """Read a stage for a model with that id and that many streams, or say what is wrong with it."""
        source = io.BytesIO(body)

        def take(size: int, what: str) -> bytes:
            if len(part := source.read(size)) < size:
                raise InputError(f"The stage is truncated: its {len(body):,} bytes end within {what}.")
            return part

        if not _MAGIC.startswith(body[:4]):
            raise InputError(f"This is not a stage: it does not start with {_MAGIC.decode()}.")
        _, version, found_id, found_streams, count, windows = _HEADER.unpack(take(_HEADER.size, "the header"))
        if version != _VERSION:
            raise InputError(f"The stage has format version {version}; this server reads {_VERSION}.")
        if found_id != descriptor_id.encode():
            raise InputError(
                f"The stage has the descriptor id {found_id.decode(errors='replace')!r}, and the server's "
                f"model has {descriptor_id!r}. Pull the server's bundle, and make the stage with that."
            )
        if found_streams != streams:
            raise InputError(f"The stage has the wrong shape: {found_streams} streams, expected {streams}.")
        _check_counts(count, windows)
        try:
            names = [take(int.from_bytes(take(2, "a label")), "a label").decode() for _ in range(count)]
        except UnicodeError:
            raise InputError("A label of the stage is not UTF-8.") from None
        label = np.frombuffer(take(windows, "the windows' labels"), np.uint8)
        if set(label.tolist()) != set(range(count)):
            raise InputError("Each window must have one of the stage's labels, and each label a window.")
        flags = np.frombuffer(take(windows * streams, "the streams present"), np.uint8).reshape(windows, -1)
        if (flags.max(axis=1) != 1).any():
            raise InputError("Each window must mark its streams with 0 or 1, and have at least one present.")
        present = flags == 1
        values = np.frombuffer(take(2 * DESCRIPTORS * int(present.sum()), "the descriptors"), ">f2")
        if extra := len(source.read()):
            raise InputError(f"The stage has the wrong shape: {extra:,} bytes follow its descriptors.")
        if not np.isfinite(values).all():
            raise InputError("The stage has a descriptor that is NaN or infinite.")
        descriptors = np.zeros((windows, streams, DESCRIPTORS), np.float32)
        descriptors[present] = values.reshape(-1, DESCRIPTORS)
        labels = tuple(map(checked_name, names))
        return cls(descriptor_id, labels, label.astype(np.int64), present, descriptors)
