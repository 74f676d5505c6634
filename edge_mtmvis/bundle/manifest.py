"""`manifest.json`: everything that a host must know to feed the model and read its answers."""

import json
import re
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Annotated, Literal, Self, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    Field,
    JsonValue,
    ValidationError,
    model_validator,
)

from edge_mtmvis.bundle.summary import SummaryEntry, summary_of
from edge_mtmvis.choices import Format, Precision, ViewBy
from edge_mtmvis.disk.checksum import Sha256, sha256
from edge_mtmvis.errors import BundleError, InputError, first_problem
from edge_mtmvis.names import folded
from edge_mtmvis.prototypes.summary import Summary
from edge_mtmvis.registry import BUILT_IN
from edge_mtmvis.signals.layout import Layout, StreamSpec
from edge_mtmvis.signals.units import unit_of
from edge_mtmvis.spec import (
    ACTIVITY_HEAD,
    DESCRIPTORS,
    FIRST_DESCRIPTORS,
    PRESENT,
    PROBABILITIES,
    ROUTINE_HEAD,
    UNKNOWN_SCORE,
    WINDOWS,
    Extensible,
    Spec,
)

FORMAT_VERSION = 3
"""The newest. A bundle states the oldest that is enough for it, so that older hosts load what they can."""
NEVER = 1e9
"""An unknown threshold that no score reaches."""
_UNSIGNED = "0" * 64


class StreamEntry(Extensible):
    """One three-axis sensor. A silence longer than `max_gap_s` is a gap."""

    view: str
    sensor: str
    unit: str
    max_gap_s: float = Field(gt=0)


class FileEntry(Extensible):
    sha256: Sha256
    size_bytes: int = Field(gt=0)


class SelfCheck(Extensible):
    """The outputs for the synthetic window that export/README.md defines."""

    probabilities: list[float]
    unknown: float
    routine: list[float] = Field([])
    tolerance: float = Field(gt=0)


class FilterSettings(Extensible):
    """How outputs become the label and its confidence. export/README.md has the rule."""

    switch_chance: float = Field(gt=0, le=1, description="That the activity changes in one hop.")
    sharpness: float = Field(gt=0, description="The power that a window's evidence is raised to.")
    unknown_sharpness: float = Field(ge=0, description="Evidence for each unit of the unknown score.")
    confidence_slope: float
    confidence_offset: float

    @classmethod
    def for_distances(cls, unknown_threshold: float) -> Self:
        """What a manifest with no `filter` means. Its unknown score is a distance."""
        return cls(
            switch_chance=0.04,
            sharpness=1.5,
            unknown_sharpness=4 / max(unknown_threshold, 1e-6),
            confidence_slope=0.5,
            confidence_offset=0,
        )


class EventEntry(Extensible):
    """An activity that is over in moments."""

    label: str
    least_s: float = Field(gt=0, description="How long its label must hold.")
    least_gap_s: float = Field(gt=0.001, description="After a shorter break, it is still the same event.")


class EventSettings(Extensible):
    """How labels become one episode for each event. export/README.md has the rule."""

    lag_s: float = Field(ge=0, description="A label speaks of the moment this long before its window's end.")
    activities: list[EventEntry]

    @cached_property
    def by_label(self) -> dict[str, EventEntry]:
        return {entry.label: entry for entry in self.activities}


class Manifest(Extensible):
    """The manifest of an edge-mtmvis bundle."""

    format_version: Literal[1, 2, 3] = 1
    checksum: Sha256 = Field(_UNSIGNED, description="Of this file; see export/README.md.")
    network: str
    precision: Precision
    subject: str | None = Field(description="Whose model this is; null for the general one.")
    version: int | None = Field(None, description="The fine-tuner's count; null if `export` wrote it.")
    labels: list[str] = Field(min_length=1, description="In the order of `probabilities`.")
    routines: list[str] = Field([], description="In the order of `routine`.")
    state_size: int = Field(0, ge=0, description="Of a bundle with no `spec`.")
    views: list[str]
    view_by: ViewBy
    streams: list[StreamEntry] = Field(min_length=1, description="In the order of `windows`.")
    rate_hz: float = Field(gt=0)
    window_samples: int = Field(gt=0)
    hop_samples: int = Field(gt=0)
    descriptor_id: str | None = Field(description="Null if the graph has no descriptors.")
    smoothing: float = Field(ge=0, lt=1, description="Read only by hosts older than the filter.")
    unknown_threshold: float
    files: dict[str, Annotated[FileEntry | JsonValue, Field(union_mode="left_to_right")]] = Field(
        description="Named `model.<format>`."
    )
    self_check: SelfCheck
    spec: Spec | None = Field(None, description="Null or missing means version 1; see export/README.md.")
    filter: FilterSettings | None = Field(None, description="Null or missing means the stated defaults.")
    lineage: str | None = Field(None, description="Of the trained model that this one descends from.")
    forgotten: list[str] = Field([], description="A mark for each forgotten activity; see export/README.md.")
    events: EventSettings | None = Field(None, description="Null or missing if no activity is an event.")
    renamed: dict[str, str | None] = Field({}, description="From a former name's mark to today's name.")
    summary: list[SummaryEntry] = Field([], description="What lessons on a device compete with.")
    has_background: bool = Field(False, description="Whether a stage may teach `unknown`, and so events.")

    @cached_property
    def activity_summary(self) -> Summary:
        return summary_of(self.summary, len(self.streams))

    @property
    def event_labels(self) -> list[str]:
        return list(self.events.by_label) if self.events else []

    @cached_property
    def filter_settings(self) -> FilterSettings:
        return self.filter or FilterSettings.for_distances(self.unknown_threshold)

    @cached_property
    def model_files(self) -> dict[Format, FileEntry]:
        """The `files` of the formats that this release knows."""
        return {
            name: FileEntry.model_validate(self.files[name])
            for name in get_args(Format)
            if name in self.files
        }

    @cached_property
    def specification(self) -> Spec:
        return self.spec or _first_spec(self)

    @cached_property
    def layout(self) -> Layout:
        streams = tuple(StreamSpec(s.view, s.sensor, s.max_gap_s) for s in self.streams)
        return Layout(streams, self.rate_hz, self.window_samples, self.hop_samples, self.view_by)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.model_files:
            raise ValueError("it lists no model file of a known format")
        if list(self.layout.views) != self.views:
            raise ValueError("views are not those of the streams")
        if len(self.self_check.probabilities) != len(self.labels):
            raise ValueError("the self-check does not have a probability for each label")
        if len(self.self_check.routine) != len(self.routines):
            raise ValueError("the self-check does not have a probability for each routine")
        return self

    def forgotten_among(self, activities: Iterable[str], since: Collection[str]) -> list[str]:
        """Those that the model forgot after it had the marks `since`."""
        new = {place: mark for place, mark in enumerate(self.forgotten) if mark not in since}
        return [x for x in activities if any(forgotten_mark(place, x) == new[place] for place in new)]

    def name_now(self, activity: str, since: Collection[str]) -> str | None:
        """Of an activity that had that name when the model had the marks `since`. None if it is forgotten."""
        for place, (mark, name) in enumerate(self.renamed.items()):
            if mark not in since and mark == renamed_mark(place, activity):
                return name
        return None if self.forgotten_among([activity], since) else activity

    @property
    def marks(self) -> list[str]:
        return [*self.forgotten, *self.renamed]

    def signed(self) -> Self:
        """With the checksum that its file will have."""
        text = self.model_copy(update={"checksum": _UNSIGNED})._text()
        return self.model_copy(update={"checksum": _checksum(text)})

    def encode(self) -> bytes:
        return self.signed()._text() + b"\n"

    def _text(self) -> bytes:
        """A manifest that was read gains no field, so it keeps its checksum."""
        return self.model_dump_json(indent=2, exclude_unset=True).encode()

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


def _first_spec(manifest: Manifest) -> Spec:
    """What a manifest with no `spec` means."""
    streams = len(manifest.streams)
    descriptors = FIRST_DESCRIPTORS if manifest.descriptor_id else None
    inputs: dict[str, tuple[int, ...]] = {WINDOWS: (streams, 3, manifest.window_samples), PRESENT: (streams,)}
    outputs: dict[str, tuple[int, ...]] = {PROBABILITIES: (len(manifest.labels),), UNKNOWN_SCORE: (1,)}
    state, heads = {}, {ACTIVITY_HEAD: PROBABILITIES}
    if descriptors:
        outputs[DESCRIPTORS] = (streams, *descriptors.shape)
    if manifest.routines:
        inputs["state"] = outputs["next_state"] = (manifest.state_size,)
        state["state"] = "next_state"
        outputs["routine"] = (len(manifest.routines),)
        heads[ROUTINE_HEAD] = "routine"
    kind = BUILT_IN.get(manifest.network)
    return Spec(
        version=1,
        descriptors=descriptors,
        inputs=inputs,
        outputs=outputs,
        state=state,
        heads=heads,
        abilities=kind.abilities if kind else (),
    )


def oldest_format(spec: Spec) -> int:
    """Older hosts read no `spec`. They assume the first descriptors, and a state only with routines."""
    if spec.descriptors in (None, FIRST_DESCRIPTORS):
        if not spec.state and ROUTINE_HEAD not in spec.heads:
            return 1
        if spec.state == {"state": "next_state"} and spec.heads.get(ROUTINE_HEAD) == "routine":
            return 2
    return FORMAT_VERSION


def forgotten_mark(place: int, activity: str) -> str:
    """What stands at `place` in `forgotten`. A device can match it to a lesson, yet it holds no name."""
    return sha256(f"{place}:{folded(activity)}".encode())[:16]


def renamed_mark(place: int, former_name: str) -> str:
    """The key at `place` in `renamed`."""
    return sha256(f"renamed {place}:{folded(former_name)}".encode())[:16]


def checked_formats(formats: Iterable[str]) -> list[Format]:
    given = {name.strip().lower() for name in formats}
    if not given or not given <= set(get_args(Format)):
        raise InputError(f"The formats are {', '.join(get_args(Format))}; got {sorted(given)}.")
    return [kind for kind in get_args(Format) if kind in given]


def _checksum(text: bytes) -> str:
    """White space is left out, so that another line ending does no harm."""
    return sha256(re.sub(rb"[ \t\r\n]", b"", text))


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
