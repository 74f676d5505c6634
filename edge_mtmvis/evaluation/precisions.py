"""What each precision costs and saves: the exported files themselves answer the test windows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from edge_mtmvis.choices import Format, Precision
from edge_mtmvis.evaluation.metrics import Tally
from edge_mtmvis.evaluation.trial import Trial
from edge_mtmvis.exporting.export import build_bundle
from edge_mtmvis.progress import Advance
from edge_mtmvis.runtime.classifier import Classifier
from edge_mtmvis.spec import PROBABILITIES


@dataclass(frozen=True)
class FileScore:
    """`latency_us` is one window through the engine. It and the size are medians over the trials."""

    precision: Precision
    engine: Format
    size_bytes: int
    latency_us: float
    scores: Tally


def score_files(trials: Sequence[Trial], precision: Precision, advance: Advance) -> list[FileScore]:
    """Raises `ExportError` where `export` would."""
    found = defaultdict(list)
    for trial in trials:
        bundle, report = build_bundle(trial.learner, trial.subject, precision=precision, data=trial.test)
        for file in report.files:
            run = Classifier(bundle, file.format, threads=1).run
            answers = np.concatenate(
                [run(b.windows(), b.present)[PROBABILITIES] for b in trial.test.batches()]
            )
            found[file.format].append((file, trial.confusion(trial.test.label, answers)))
        advance()
    return [
        FileScore(
            precision,
            engine,
            round(median(file.size_bytes for file, _ in runs)),
            round(median(file.latency_us for file, _ in runs), 1),
            Tally.of(np.sum([confusion for _, confusion in runs], axis=0)),
        )
        for engine, runs in found.items()
    ]
