"""`manifest.json`: everything that a host must know to feed the model and read its answers."""

import hashlib
import json
import re
from collections.abc import Iterable
from functools import cached_property
from typing import Annotated, Literal, Self, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from edge_mtmvis.errors import BundleError, InputError
from edge_mtmvis.signals.layout import Layout, StreamSpec, ViewBy
from edge_mtmvis.signals.units import unit_of

FORMAT_VERSION = 2
"""The newest. Only a bundle with a state needs it, so older runtimes still load the others."""
Format = Literal["onnx", "tflite"]
Precision = Literal["fp32", "fp16", "int8"]
Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
_UNSIGNED = "0" * 64


class _Strict(BaseModel):
    """Fields from a later release are kept, so a bundle that is written again has the same checksum."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, extra="allow")


class StreamEntry(_Strict):
    """One three-axis sensor. A silence longer than `max_gap_s` is a gap."""

    view: str
    sensor: str
    unit: str
    max_gap_s: float = Field(gt=0)


class FileEntry(_Strict):
    sha256: Sha256
    size_bytes: int = Field(gt=0)


class SelfCheck(_Strict):
    """The outputs for the synthetic window that export/README.md defines."""

    probabilities: list[float]
    unknown: float
    routine: list[float] = []
    tolerance: float = Field(gt=0)


class Manifest(_Strict):
    """The manifest of an edge-mtmvis bundle."""

    format_version: Literal[1, 2] = 1
    checksum: Sha256 = Field(_UNSIGNED, description="Of this file; see export/README.md.")
    network: str
    precision: Precision
    subject: str | None = Field(description="Whose model this is; null for the general one.")
    version: int | None = Field(None, description="The fine-tuner's count; null if `export` wrote it.")
    labels: list[str] = Field(min_length=1, description="In the order of `probabilities`.")
    routines: list[str] = Field([], description="In the order of `routine`. Only in format version 2.")
    state_size: int = Field(0, ge=0, description="Only in format version 2.")
    views: list[str]
    view_by: ViewBy
    streams: list[StreamEntry] = Field(min_length=1, description="In the order of `windows`.")
    rate_hz: float = Field(gt=0)
    window_samples: int = Field(gt=0)
    hop_samples: int = Field(gt=0)
    descriptor_id: str | None = Field(description="Null if the graph has no descriptors.")
    smoothing: float = Field(ge=0, lt=1, description="The weight of the past in the average.")
    unknown_threshold: float
    files: dict[Format, FileEntry] = Field(min_length=1, description="Named `model.<format>`.")
    self_check: SelfCheck

    @cached_property
    def layout(self) -> Layout:
        streams = tuple(StreamSpec(s.view, s.sensor, s.max_gap_s) for s in self.streams)
        return Layout(streams, self.rate_hz, self.window_samples, self.hop_samples, self.view_by)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if list(self.layout.views) != self.views:
            raise ValueError("views are not those of the streams")
        if len(self.self_check.probabilities) != len(self.labels):
            raise ValueError("the self-check does not have a probability for each label")
        if len(self.self_check.routine) != len(self.routines):
            raise ValueError("the self-check does not have a probability for each routine")
        return self

    def signed(self) -> Self:
        """With the checksum that its file will have."""
        text = self.model_copy(update={"checksum": _UNSIGNED}).model_dump_json(indent=2).encode()
        return self.model_copy(update={"checksum": _checksum(text)})

    def encode(self) -> bytes:
        return self.signed().model_dump_json(indent=2).encode() + b"\n"

    @classmethod
    def decode(cls, text: bytes, name: str) -> Self:
        try:
            version = json.loads(text)["format_version"]
        except (ValueError, KeyError, TypeError, RecursionError):
            raise BundleError(f"{name} is damaged: it is not JSON with a format_version.") from None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise BundleError(
                f"{name} has format version {version}, which is newer than this runtime's "
                f"({FORMAT_VERSION}). Upgrade edge-mtmvis."
            )
        try:
            manifest = cls.model_validate_json(text)
        except ValidationError as error:
            raise BundleError(f"{name} is damaged: {first_problem(error)}.") from None
        if _checksum(text.replace(manifest.checksum.encode(), _UNSIGNED.encode(), 1)) != manifest.checksum:
            raise BundleError(
                f"{name} is damaged or was edited: its checksum does not match. Export it again."
            )
        return manifest


def checked_formats(formats: Iterable[str]) -> list[Format]:
    given = {name.strip().lower() for name in formats}
    if not given or not given <= set(get_args(Format)):
        raise InputError(f"The formats are {', '.join(get_args(Format))}; got {sorted(given)}.")
    return [kind for kind in get_args(Format) if kind in given]


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".lstrip(": ")


def _checksum(text: bytes) -> str:
    """White space is left out, so that another line ending does no harm."""
    return hashlib.sha256(re.sub(rb"[ \t\r\n]", b"", text)).hexdigest()


def layout_fields(layout: Layout) -> dict[str, object]:
    """The manifest's fields that describe a layout."""
    return {
        "views": layout.views,
        "view_by": layout.view_by,
        "streams": [{**vars(stream), "unit": unit_of(stream.sensor)} for stream in layout.streams],
        "rate_hz": layout.rate_hz,
        "window_samples": layout.window_samples,
        "hop_samples": layout.hop_samples,
    }


def self_check_window(layout: Layout) -> NDArray[np.float32]:
    """A window [1, streams, 3, samples] from a formula, so a bundle holds nobody's motion."""
    channel = np.arange(3 * len(layout.streams)).reshape(1, -1, 3, 1)
    t = np.arange(layout.window_samples)
    wave = np.sin(0.3 * t + channel) + 0.5 * np.sin(0.07 * t * (channel % 5 + 1))
    return np.asarray(wave + 3 * (channel % 3), np.float32)
