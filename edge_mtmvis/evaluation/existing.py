"""Scoring models and bundles that exist. Nothing is trained."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from edge_mtmvis.bundle.storage import FORMATS, MANIFEST, file_name
from edge_mtmvis.disk.atomic import Folder
from edge_mtmvis.errors import InputError
from edge_mtmvis.evaluation.answers import Answers, answer_with_bundle, answer_with_learner
from edge_mtmvis.evaluation.comparison import Comparison, ModelReport, compare
from edge_mtmvis.evaluation.coverage import listed, unscored_in
from edge_mtmvis.evaluation.scorecard import score_answers
from edge_mtmvis.evaluation.trial import Trial
from edge_mtmvis.names import folded
from edge_mtmvis.progress import Progress
from edge_mtmvis.recordings.clips import with_clips_joined
from edge_mtmvis.recordings.cutting import cut_recordings
from edge_mtmvis.recordings.recording import Recording
from edge_mtmvis.runtime.engines import native_logs_hidden
from edge_mtmvis.runtime.recognizer import Recognizer
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.signals.layout import Layout
from edge_mtmvis.training.index import INDEX
from edge_mtmvis.training.model import Model


class _Answered(NamedTuple):
    parts: list[Answers]
    trials: list[Trial]
    notes: list[str]


def folder_kind(path: Folder) -> Literal["model", "bundle"] | None:
    """Folders of data may have a manifest.json or a model.json too, so the weights must be there."""
    folder = Path(path)
    if (folder / INDEX).is_file() and any(folder.glob("*.safetensors")):
        return "model"
    if (folder / MANIFEST).is_file() and any((folder / file_name(kind)).is_file() for kind in FORMATS):
        return "bundle"
    return None


def open_model(path: Folder) -> Model | Recognizer:
    if (Path(path) / INDEX).is_file():
        return Model(path)
    if not (Path(path) / MANIFEST).is_file():
        raise InputError(
            f"{path} is no model or bundle. Give --model a folder that `train` or `export` wrote."
        )
    with native_logs_hidden():
        return Recognizer.load(path)


def _cut(
    recordings: Sequence[Recording], layout: Layout, labels: Sequence[str], events: Iterable[str]
) -> tuple[Dataset, list[str]]:
    """The windows of the recordings that have a stream of the model's, and a note on what they lack."""
    usable, refusals = [], []
    for recording in recordings:
        try:
            recording.bind(layout)
            usable.append(recording)
        except InputError as error:
            refusals.append(error)
    if not usable:
        raise refusals[0]
    notes = (
        [f"Recordings that have no stream of the model's are left out: {len(refusals)}."] if refusals else []
    )
    if names := set(map(folded, events)):
        usable = with_clips_joined(usable, names, apart=True)
    dataset = cut_recordings(usable, layout, labels, keep_unlabelled=True, events=names)
    if absent := [str(layout.streams[place]) for place in np.flatnonzero(~dataset.present.any(axis=0))]:
        notes.append(f"The data lacks these streams of the model: {listed(absent)}.")
    return dataset, notes


def _answer_bundle(recognizer: Recognizer, recordings: Sequence[Recording]) -> _Answered:
    manifest = recognizer.manifest
    dataset, notes = _cut(recordings, manifest.layout, recognizer.labels, manifest.event_labels)
    return _Answered([answer_with_bundle(recognizer.classifier, dataset)], [], notes)


def _answer_model(model: Model, recordings: Sequence[Recording]) -> _Answered:
    """Those who have taught the model are answered by their own learner, and the rest by the general task."""
    people = sorted({recording.identity[0] for recording in recordings})
    own = {name: model.learner_for(name) for name in people if name in model.people}
    labels = [label for learner in (model.shared, *own.values()) for label in learner.labels]
    events = [label for learner in (model.shared, *own.values()) for label in learner.events]
    dataset, notes = _cut(recordings, model.shared.network.layout, labels, events)
    subject = np.array(dataset.subjects, object)[dataset.subject]
    groups = [(model.shared, ~np.isin(subject, list(own))), *((own[name], subject == name) for name in own)]
    trials = [Trial(learner, dataset.select(rows)) for learner, rows in groups if rows.any()]
    if own:
        notes.append(f"Answered by their own model, with the stages that they taught: {listed(list(own))}.")
    if met := [name for name in people if name in model.shared.subjects]:
        notes.append(f"The model was trained on {listed(met)}. The same recordings would flatter it.")
    return _Answered([answer_with_learner(trial.learner, trial.test) for trial in trials], trials, notes)


def evaluate_existing(
    models: Sequence[tuple[Folder, Model | Recognizer]],
    recordings: Sequence[Recording],
    details: bool,
    progress: Progress,
) -> ModelReport | Comparison:
    reports, answers = [], []
    with progress("Models", len(models)) as advance:
        for path, model in models:
            try:
                parts, trials, notes = (
                    _answer_model(model, recordings)
                    if isinstance(model, Model)
                    else _answer_bundle(model, recordings)
                )
                scores = score_answers(
                    parts, unscored_in("", parts), notes, trials if details else None, progress
                )
            except InputError as error:
                raise InputError(f"{path}: {error}") from None
            reports.append(ModelReport(**vars(scores), model=os.fspath(path)))
            answers.append(parts)
            advance()
    return reports[0] if len(reports) == 1 else compare(reports, answers)
