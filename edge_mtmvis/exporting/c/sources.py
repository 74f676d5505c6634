"""`model.h` and `model.c`: a manifest's settings and a lowered graph, among this folder's C files."""

import math
import re
from collections.abc import Iterable, Mapping
from importlib import resources

import onnx

from edge_mtmvis.bundle.manifest import Manifest
from edge_mtmvis.choices import Source
from edge_mtmvis.exporting.c.lowering import lower
from edge_mtmvis.exporting.c.program import Code
from edge_mtmvis.exporting.c.tensors import number
from edge_mtmvis.exporting.quantize import Stored
from edge_mtmvis.names import UNKNOWN
from edge_mtmvis.spec import DESCRIPTORS, PRESENT, PROBABILITIES, ROUTINE_HEAD, UNKNOWN_SCORE, WINDOWS

_BANNER = "/* Written by `edge-mtmvis export`. The next export replaces it. */\n"
_SLACK_S = 1e-6
"""With which export/README.md compares lengths."""


def _part(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")


def quoted(text: str) -> str:
    """A C string of the text's UTF-8. Any byte that could mean something to a compiler is escaped."""
    escaped = re.sub(rb"[^\w ,.+-]", lambda found: b"\\%03o" % found[0][0], text.encode())
    return f'"{escaped.decode()}"'


def _list(items: Iterable[object]) -> str:
    """C has no empty arrays, so a list of nothing holds a zero."""
    return "{" + (", ".join(map(str, items)) or "0") + "}"


def _defines(values: Mapping[str, object]) -> str:
    return "".join(f"#define {name} {value}\n" for name, value in values.items())


def _state_floats(manifest: Manifest) -> dict[str, int]:
    spec = manifest.specification
    return {name: math.prod(spec.inputs[name]) for name in spec.state}


def _sizes(manifest: Manifest, code: Code) -> str:
    descriptors = manifest.specification.outputs.get(DESCRIPTORS)
    streams = "".join(
        f"/* Stream {place}: {quoted(stream.view)} {quoted(stream.sensor)} */\n"
        for place, stream in enumerate(manifest.streams)
    )
    return streams + _defines(
        {
            "MTM_STREAMS": len(manifest.streams),
            "MTM_RATE_HZ": repr(float(manifest.rate_hz)),
            "MTM_WINDOW_SAMPLES": manifest.window_samples,
            "MTM_HOP_SAMPLES": manifest.hop_samples,
            "MTM_ACTIVITIES": len(manifest.labels),
            "MTM_ROUTINES": len(manifest.routines),
            "MTM_EVENTS": len(manifest.events.activities) if manifest.events else 0,
            "MTM_DESCRIPTORS": math.prod(descriptors) if descriptors else 0,
            "MTM_STATE_FLOATS": sum(_state_floats(manifest).values()),
            "MTM_WORK_FLOATS": code.work_floats,
        }
    )


def _settings(manifest: Manifest, code: Code) -> str:
    """What host.c needs to know. Lengths of time become counts of readings or of windows."""
    spec, places = manifest.specification, code.places
    hop_s = manifest.hop_samples / manifest.rate_hz
    events = manifest.events.activities if manifest.events else []

    def windows(length_s: float) -> int:
        return math.ceil((length_s - _SLACK_S) / hop_s)

    def most_missing(max_gap_s: float) -> int:
        return min(math.floor((max_gap_s + _SLACK_S) * manifest.rate_hz) - 1, manifest.window_samples - 2)

    filter_settings = manifest.filter_settings.model_dump() | {
        "unknown_threshold": manifest.unknown_threshold
    }
    return _defines(
        {
            "LABEL_NAMES": _list(map(quoted, [*manifest.labels, UNKNOWN])),
            "ROUTINE_NAMES": _list(map(quoted, manifest.routines)),
            "STREAM_NAMES": _list(_list(map(quoted, (s.view, s.sensor, s.unit))) for s in manifest.streams),
            "MOST_MISSING": _list(most_missing(stream.max_gap_s) for stream in manifest.streams),
            **{name.upper(): f"({number(value)})" for name, value in filter_settings.items()},
            "LAG_S": repr(float(manifest.events.lag_s if manifest.events else 0)),
            "EVENT_RULES": _list(
                [
                    _list([manifest.labels.index(x.label), windows(x.least_s), windows(x.least_gap_s)])
                    for x in events
                ]
                or ["{0, 0, 0}"]
            ),
            "STATE_PORTS": _list(
                [
                    _list([places[name], places[spec.state[name]], size])
                    for name, size in _state_floats(manifest).items()
                ]
                or ["{0, 0, 0}"]
            ),
            "AT_WINDOWS": places[WINDOWS],
            "AT_PRESENT": places[PRESENT],
            "AT_PROBABILITIES": places[PROBABILITIES],
            "AT_UNKNOWN": places[UNKNOWN_SCORE],
            "AT_DESCRIPTORS": places.get(DESCRIPTORS, 0),
            "AT_ROUTINE": places[spec.heads[ROUTINE_HEAD]] if manifest.routines else 0,
        }
    )


def c_sources(
    manifest: Manifest, model: onnx.ModelProto, stored: Mapping[str, Stored]
) -> dict[Source, bytes]:
    code = lower(model, stored)
    kernels = [_part(f"{name}.c") for name in ("dense", "dense_int8") if f" {name}(" in code.text]
    parts = [_BANNER, _part("prelude.c"), *kernels, code.text, _settings(manifest, code)]
    parts += map(_part, ("filter.c", "events.c", "host.c"))
    header = _part("model.h").replace("/* The model's sizes go here. */\n", _sizes(manifest, code))
    return {"c": "\n".join(parts).encode(), "h": (_BANNER + header).encode()}
