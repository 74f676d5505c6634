"""The `export` verb."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import torch

from edge_mtmvis.bundle.manifest import (
    FileEntry,
    Manifest,
    layout_fields,
    oldest_format,
    self_check_window,
)
from edge_mtmvis.bundle.storage import FORMATS, Bundle, check_destination, file_name
from edge_mtmvis.bundle.summary import SummaryEntry, entries_of
from edge_mtmvis.choices import DEFAULT_UNKNOWN_RATE, ExportFormat, Precision
from edge_mtmvis.disk.checksum import sha256
from edge_mtmvis.errors import InputError
from edge_mtmvis.exporting.c.sources import c_sources
from edge_mtmvis.exporting.calibrate import integer_layers
from edge_mtmvis.exporting.onnx_file import onnx_bytes
from edge_mtmvis.exporting.onnx_graph import to_onnx
from edge_mtmvis.exporting.quantize import narrow_weights
from edge_mtmvis.exporting.simulate import Simulation
from edge_mtmvis.exporting.tflite_lowering import tflite_bytes
from edge_mtmvis.exporting.verify import FileReport, Verifier
from edge_mtmvis.networks.base import Base
from edge_mtmvis.progress import Progress, silent
from edge_mtmvis.prototypes.summary import Summary
from edge_mtmvis.recordings.cutting import cut_recordings
from edge_mtmvis.recordings.loading import read_all
from edge_mtmvis.recordings.sources import Data
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.signals.units import Units
from edge_mtmvis.spec import PROBABILITIES, ROUTINE_HEAD, UNKNOWN_SCORE
from edge_mtmvis.training.checks import remembered_recalls, with_all_it_knows
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.model import Model
from edge_mtmvis.training.optimise import reproducibly

_SELF_CHECK_TOLERANCE = 2e-3
_SMOOTHING = 0.5
"""The formats require it, and hosts from before the filter average with it."""
_MOST_UNKNOWN_RATE = 0.5
_WRITERS = {"onnx": onnx_bytes, "tflite": tflite_bytes}


@dataclass(frozen=True)
class ExportReport:
    precision: Precision
    subject: str | None
    checked_on: str
    files: list[FileReport]
    sources: list[str]


def build_bundle(
    learner: Learner[Base],
    subject: str | None = None,
    formats: Collection[ExportFormat] = FORMATS,
    precision: Precision = "fp32",
    data: Dataset | None = None,
    version: int | None = None,
    unknown_rate: float = DEFAULT_UNKNOWN_RATE,
) -> tuple[Bundle, ExportReport]:
    """A verified bundle of one of the learner's tasks. Raises `ExportError` if a file misses a limit."""
    spec, threshold = learner.spec, learner.unknown_threshold(unknown_rate)
    with reproducibly(0), torch.no_grad():
        network = learner.network.for_task(learner.task_of(subject))
        graph, layout = network.device_graph(), network.layout
        window = torch.from_numpy(self_check_window(layout))
        inputs = graph.first_inputs(window, torch.ones(window.shape[:2]))
        model = to_onnx(graph, inputs)
        layers = integer_layers(learner, network, data) if precision == "int8" else {}
        stored = layers or narrow_weights(model, precision, dict(graph.named_parameters()))
        files = {kind: _WRITERS[kind](model, stored) for kind in FORMATS if kind in formats}
        narrowed = Simulation(graph, stored)
        verifier = Verifier(learner, graph, narrowed, data)
        tapped = {kind: _WRITERS[kind](model, stored, taps=True) for kind in files if layers}
        reports = [
            verifier.check(kind, precision, content, tapped.get(kind)) for kind, content in files.items()
        ]
        check_inputs = {name: values.numpy() for name, values in inputs.items()}
        expected = {name: values[0].tolist() for name, values in narrowed.run(check_inputs).items()}
        tolerance = _SELF_CHECK_TOLERANCE + 2 * narrowed.sway(check_inputs, spec.answers)
    manifest = Manifest.model_validate(
        {
            **layout_fields(layout),
            "format_version": oldest_format(spec),
            "routines": learner.routines,
            "state_size": sum(port.size for port in graph.state.values()),
            "network": learner.kind,
            "precision": precision,
            "subject": subject,
            "version": version,
            "labels": learner.labels,
            "descriptor_id": spec.descriptors.id_for(layout) if spec.descriptors else None,
            "smoothing": _SMOOTHING,
            "unknown_threshold": threshold,
            "files": {kind: {"sha256": sha256(f), "size_bytes": len(f)} for kind, f in files.items()},
            "self_check": {
                "probabilities": expected[PROBABILITIES],
                "unknown": expected[UNKNOWN_SCORE][0],
                "routine": expected[spec.heads[ROUTINE_HEAD]] if learner.routines else [],
                "tolerance": round(tolerance, 4),
            },
            "spec": spec,
            "filter": learner.filter_settings,
            "lineage": learner.lineage,
            "forgotten": learner.forgotten,
            "renamed": dict(learner.renamed),
            "summary": _summary(learner, subject),
            "events": learner.event_settings,
            "has_background": network.has_background,
        }
    )
    sources = c_sources(manifest, model, stored) if "c" in formats else {}
    listed = {kind: FileEntry(sha256=sha256(f), size_bytes=len(f)) for kind, f in sources.items()}
    manifest = manifest.model_copy(update={"files": {**manifest.files, **listed}})
    report = ExportReport(precision, subject, verifier.checked_on, reports, [*map(file_name, sources)])
    return Bundle(manifest, files, sources), report


def _checked_formats(formats: Collection[str]) -> list[ExportFormat]:
    """With `c` alone comes ONNX. That is verified without a compiler, and `profile` holds the C to it."""
    given, known = {name.strip().lower() for name in formats}, get_args(ExportFormat)
    if not given or not given <= set(known):
        raise InputError(f"The formats are {', '.join(known)}; got {sorted(given)}.")
    return ["onnx", "c"] if given == {"c"} else [kind for kind in known if kind in given]


def _summary(learner: Learner[Base], subject: str | None) -> list[SummaryEntry]:
    if not learner.spec.can("teach"):
        return []
    return entries_of(Summary.of(learner.memory), remembered_recalls(learner, subject))


def export(
    model: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    formats: Collection[ExportFormat] = FORMATS,
    precision: Precision = "fp32",
    subject: str | None = None,
    unknown_rate: float = DEFAULT_UNKNOWN_RATE,
    data: Data | None = None,
    units: Units | None = None,
    progress: Progress = silent,
) -> ExportReport:
    """Write a bundle of the general model, or of one person's, after running its files against torch."""
    formats = _checked_formats(formats)
    if not 0 <= unknown_rate <= _MOST_UNKNOWN_RATE:
        raise InputError(
            f"--unknown-rate is a share from 0 to {_MOST_UNKNOWN_RATE}, such as 0.02; got {unknown_rate}."
        )
    if precision not in get_args(Precision):
        raise InputError(f"The precisions are {', '.join(get_args(Precision))}; got {precision!r}.")
    check_destination(Path(out), with_sources="c" in formats)
    opened = Model(model)
    opened.check_subject(subject)
    learner = with_all_it_knows(opened.learner_for(subject), opened.shared)
    windows = None
    if data is not None:
        recordings = read_all(data, units, progress)
        windows = cut_recordings(recordings, learner.network.layout, learner.labels, keep_unlabelled=True)
    bundle, report = build_bundle(learner, subject, formats, precision, windows, unknown_rate=unknown_rate)
    bundle.write(out)
    return report
