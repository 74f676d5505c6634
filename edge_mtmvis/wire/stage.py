"""A stage as bytes. export/protocol.md defines the format."""

import io
import struct
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.errors import InputError, TooLargeError
from edge_mtmvis.limits import MAX_ACTIVITIES, MAX_NAME_CHARACTERS, MAX_STAGE_BYTES, MAX_STAGE_WINDOWS
from edge_mtmvis.names import checked_name
from edge_mtmvis.spec import FIRST_DESCRIPTORS

MEDIA_TYPE = "application/octet-stream"
_MAGIC = b"MTMS"
_VERSION = 2
_HEADER = struct.Struct(">4sH16sHHI")
_DEFINITION_AND_WIDTH = struct.Struct(">HH")
"""Follows the header, from version 2 on."""
_LARGEST = float(np.finfo(np.float16).max)


class Described(NamedTuple):
    """Which descriptors a stage holds, or a model takes. `width` counts one stream's values."""

    descriptor_id: str
    definition: int
    streams: int
    width: int

    def __str__(self) -> str:
        return (
            f"the descriptor id {self.descriptor_id!r} "
            f"(definition {self.definition}, {self.streams} streams of {self.width} values)"
        )


def windows_that_fit(streams: int, width: int) -> int:
    """How many windows one stage can surely hold."""
    label_bytes = MAX_ACTIVITIES * (2 + 4 * MAX_NAME_CHARACTERS)
    room = MAX_STAGE_BYTES - _HEADER.size - _DEFINITION_AND_WIDTH.size - label_bytes
    window_bytes = 1 + streams * (1 + 2 * width)
    return min(room // window_bytes, MAX_STAGE_WINDOWS)


def _check_counts(labels: int, windows: int) -> None:
    if windows > MAX_STAGE_WINDOWS:
        raise TooLargeError(
            f"The stage has {windows:,} windows; the limit is {MAX_STAGE_WINDOWS:,}. Split it."
        )
    if labels > MAX_ACTIVITIES:
        raise TooLargeError(f"The stage has {labels:,} activities; the limit is {MAX_ACTIVITIES}.")
    if not windows:
        raise InputError("The stage has no window.")


class _Reader:
    """Takes a stage's parts in order, and checks each."""

    def __init__(self, body: bytes) -> None:
        if not _MAGIC.startswith(body[:4]):
            raise InputError(f"This is not a stage: it does not start with {_MAGIC.decode()}.")
        self._size, self._source = len(body), io.BytesIO(body)

    def _take(self, size: int, what: str) -> bytes:
        part = self._source.read(size)
        if len(part) < size:
            raise InputError(f"The stage is truncated: its {self._size:,} bytes end within {what}.")
        return part

    def header(self) -> tuple[Described, int, int]:
        """With the numbers of labels and of windows."""
        _, version, raw_id, streams, labels, windows = _HEADER.unpack(self._take(_HEADER.size, "the header"))
        if version == 1:
            definition, width = FIRST_DESCRIPTORS.definition, FIRST_DESCRIPTORS.width
        elif version == _VERSION:
            added = self._take(_DEFINITION_AND_WIDTH.size, "the header")
            definition, width = _DEFINITION_AND_WIDTH.unpack(added)
        else:
            raise InputError(f"The stage has format version {version}; this server reads 1 and {_VERSION}.")
        _check_counts(labels, windows)
        if not streams or not width:
            raise InputError(f"The stage has the wrong shape: {streams} streams of {width} values.")
        return Described(raw_id.decode(errors="replace"), definition, streams, width), labels, windows

    def name(self) -> str:
        length = int.from_bytes(self._take(2, "a label"))
        try:
            return checked_name(self._take(length, "a label").decode())
        except UnicodeError:
            raise InputError("A label of the stage is not UTF-8.") from None

    def codes(self, windows: int, labels: int) -> NDArray[np.int64]:
        codes = np.frombuffer(self._take(windows, "the windows' labels"), np.uint8)
        if set(codes.tolist()) != set(range(labels)):
            raise InputError("Each window must have one of the stage's labels, and each label a window.")
        return codes.astype(np.int64)

    def present(self, windows: int, streams: int) -> NDArray[np.bool_]:
        flags = np.frombuffer(self._take(windows * streams, "the streams present"), np.uint8)
        flags = flags.reshape(windows, streams)
        if (flags.max(axis=1) != 1).any():
            raise InputError("Each window must mark its streams with 0 or 1, and have at least one present.")
        return flags.astype(np.bool_)

    def values(self, rows: int, width: int) -> NDArray[np.float16]:
        """The last part."""
        values = np.frombuffer(self._take(2 * rows * width, "the descriptors"), ">f2")
        if extra := len(self._source.read()):
            raise InputError(f"The stage has the wrong shape: {extra:,} bytes follow its descriptors.")
        if not np.isfinite(values).all():
            raise InputError("The stage has a descriptor that is NaN or infinite.")
        return values.reshape(rows, width)


def described_by(body: bytes) -> Described:
    """What a stage's header says."""
    return _Reader(body).header()[0]


@dataclass(frozen=True)
class Upload:
    """`label` [N] indexes `labels`. `descriptors` [N, streams, width] count only where `present`."""

    descriptor_id: str
    definition: int
    labels: tuple[str, ...]
    label: NDArray[np.int64]
    present: NDArray[np.bool_]
    descriptors: NDArray[np.float32]

    def encode(self) -> bytes:
        windows, streams, width = self.descriptors.shape
        _check_counts(len(self.labels), windows)
        names = [checked_name(label).encode() for label in self.labels]
        return b"".join(
            [
                _HEADER.pack(_MAGIC, _VERSION, self.descriptor_id.encode(), streams, len(names), windows),
                _DEFINITION_AND_WIDTH.pack(self.definition, width),
                *(len(name).to_bytes(2) + name for name in names),
                self.label.astype(np.uint8).tobytes(),
                self.present.astype(np.uint8).tobytes(),
                self.descriptors[self.present].clip(-_LARGEST, _LARGEST).astype(">f2").tobytes(),
            ]
        )

    @classmethod
    def decode(cls, body: bytes) -> Self:
        """Read a stage, or say what is wrong with it. Its header decides how much memory that takes."""
        reader = _Reader(body)
        found, label_count, windows = reader.header()
        labels = tuple(reader.name() for _ in range(label_count))
        label = reader.codes(windows, label_count)
        present = reader.present(windows, found.streams)
        values = reader.values(int(present.sum()), found.width)
        descriptors = np.zeros((windows, found.streams, found.width), np.float32)
        descriptors[present] = values
        return cls(found.descriptor_id, found.definition, labels, label, present, descriptors)
