"""A bundle's instructions, flash and RAM on a Cortex-M4, once its answers there are found to be right."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.bundle.manifest import self_check_window
from edge_mtmvis.bundle.storage import Bundle, file_name, read_sources
from edge_mtmvis.choices import Precision
from edge_mtmvis.errors import BundleError
from edge_mtmvis.profiling.budgets import BYTES, amount
from edge_mtmvis.profiling.chip import board
from edge_mtmvis.progress import Progress
from edge_mtmvis.runtime.engines import Engine, Ports, native_logs_hidden, runnable
from edge_mtmvis.runtime.filter import LabelFilter
from edge_mtmvis.spec import DESCRIPTORS, PRESENT, PROBABILITIES, UNKNOWN_SCORE, WINDOWS

TARGET = "cortex-m4"
_WINDOWS = 9
_SYMBOLS = ("mtm_push", "mtm_start", "mtm_flush", "mtm_labels")
_CONFIDENCE_TOLERANCE = 1e-4


@dataclass(frozen=True)
class ChipMeasurement:
    """`instructions` are the most that one hop took, from its readings to a label. They are not a time.

    `ram_bytes` includes the window and `stack_bytes`. `max_error` is against this machine's engine.
    """

    bundle: str
    precision: Precision
    instructions: int
    instructions_per_s: int
    flash_bytes: int
    ram_bytes: int
    stack_bytes: int
    max_error: float


@dataclass(frozen=True)
class ChipProfile:
    ROWS = "results"
    target: str
    compiler: str
    emulator: str
    results: list[ChipMeasurement]
    over_budget: list[str]


class _Budget(NamedTuple):
    field: str
    words: str
    units: Mapping[str, float]


_BUDGETS = {
    "--max-instructions": _Budget("instructions", "instructions a window", {"k": 1e3, "M": 1e6}),
    "--max-flash": _Budget("flash_bytes", "bytes of flash", BYTES),
    "--max-ram": _Budget("ram_bytes", "bytes of RAM", BYTES),
}


class _Window(NamedTuple):
    """What feed.c sends for one."""

    instructions: int
    label: int
    confidence: float
    outputs: Ports

    @classmethod
    def of(cls, lines: Sequence[NDArray[np.uint32]]) -> Self:
        (ticks, label), *floats = lines
        confidence, *values = (line.view(np.float32) for line in floats)
        outputs = dict(zip((PROBABILITIES, UNKNOWN_SCORE, DESCRIPTORS), values, strict=True))
        return cls(board.instructions(int(ticks)), int(label), confidence.item(), outputs)


def _readings(bundle: Bundle) -> NDArray[np.float32]:
    """The self-check window over and over, as [1, streams, 3, readings]."""
    layout = bundle.manifest.layout
    count = layout.window_samples + (_WINDOWS - 1) * layout.hop_samples
    return self_check_window(layout).take(np.arange(count), axis=-1, mode="wrap")


def _expected(bundle: Bundle) -> Iterator[Ports]:
    manifest, kind = bundle.manifest, runnable(bundle.files)[0]
    spec, readings = manifest.specification, _readings(bundle)
    with native_logs_hidden():
        engine = Engine(kind, bundle.files[kind], outputs=list(spec.outputs))
    inputs = {PRESENT: np.ones(readings.shape[:2], np.float32)}
    for number in range(_WINDOWS):
        window = readings[..., number * manifest.hop_samples :][..., : manifest.window_samples]
        outputs = engine.run({**inputs, WINDOWS: window.copy()})
        inputs |= {name: outputs[source] for name, source in spec.state.items()}
        yield outputs


def _check(folder: Path, bundle: Bundle, windows: list[_Window]) -> float:
    """The largest error of any output. The labels must be those that the filter makes of the outputs."""
    manifest, errors, belief = bundle.manifest, [], None
    rule = LabelFilter(manifest.labels, manifest.filter_settings, manifest.unknown_threshold)
    wrong = f"The C in {folder} gives wrong answers on {TARGET}"
    for window, expected in zip(windows, _expected(bundle), strict=True):
        for port in window.outputs.keys() & expected.keys():
            values = expected[port].ravel()
            errors.append((np.abs(window.outputs[port] - values) / np.maximum(np.abs(values), 1)).max())
        probabilities, unknown = window.outputs[PROBABILITIES], window.outputs[UNKNOWN_SCORE]
        belief = rule.step(belief, probabilities.tolist(), unknown.item())
        label, confidence = rule.answer(belief)
        if label != rule.answers[window.label] or abs(confidence - window.confidence) > _CONFIDENCE_TOLERANCE:
            raise BundleError(f"{wrong}: a label or its confidence is not the filter's.")
    error, limit = float(np.max(errors)), manifest.self_check.tolerance
    if not error <= limit:
        raise BundleError(f"{wrong}: an output is {error:.2g} from the engine's, and the limit is {limit:g}.")
    return error


def measure(folder: Path) -> ChipMeasurement:
    bundle = Bundle.read(folder)
    with tempfile.TemporaryDirectory() as scratch:
        for kind, content in read_sources(folder).items():
            Path(scratch, file_name(kind)).write_bytes(content)
        rows = _readings(bundle)[0].transpose(2, 0, 1)
        lines = ("{" + ", ".join(map(float.hex, row.ravel().tolist())) + "},\n" for row in rows)
        Path(scratch, "readings.inc").write_text("".join(lines), encoding="ascii")
        outcome = board.emulate(Path(scratch), file_name("c"), _SYMBOLS, board.HERE / "feed.c")
    recognizer_bytes, *sent = outcome.lines
    each = len(sent) // _WINDOWS
    windows = [_Window.of(sent[start : start + each]) for start in range(0, len(sent), each)]
    most = max(window.instructions for window in windows[1:])  # The first takes more than a hop of readings.
    return ChipMeasurement(
        str(folder),
        bundle.manifest.precision,
        instructions=most,
        instructions_per_s=round(most * bundle.manifest.rate_hz / bundle.manifest.hop_samples),
        flash_bytes=outcome.flash_bytes,
        ram_bytes=recognizer_bytes.item() + outcome.static_bytes + outcome.stack_bytes,
        stack_bytes=outcome.stack_bytes,
        max_error=_check(folder, bundle, windows),
    )


def _breaches(result: ChipMeasurement, limits: Mapping[str, float]) -> Iterator[str]:
    for option, limit in limits.items():
        field, words, _ = _BUDGETS[option]
        if (taken := getattr(result, field)) > limit:
            yield f"{result.bundle} takes {taken:,} {words}; {option} is {limit:,.10g}."


def profile_chip(
    folders: Sequence[Path], budgets: Mapping[str, float | str | None], progress: Progress
) -> ChipProfile:
    """`budgets` has what was given for each option in `_BUDGETS`."""
    limits = {option: amount(given, option, _BUDGETS[option].units) for option, given in budgets.items()}
    for folder in folders:
        read_sources(folder)
    (compiler, emulator), results = board.tools(), []
    with progress("Profiling", len(folders)) as advance:
        for folder in folders:
            results.append(measure(folder))
            advance()
    breaches = [breach for result in results for breach in _breaches(result, limits)]
    return ChipProfile(TARGET, f"{compiler} {' '.join(board.FLAGS)}", emulator, results, breaches)
