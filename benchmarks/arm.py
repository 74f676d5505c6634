"""Every exported file on an emulated Arm core: its outputs against the host's, and its instructions.

TinierHAR stands beside them, in fp32 and in the int8 of each engine's own quantizer. Nothing is timed,
since emulated time says nothing about a device. It exits with 1 if one of our files is off on Arm.
"""

import argparse
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np
from onnxruntime.quantization import QuantType, quantize_dynamic

from benchmarks.common import report
from benchmarks.emulation import guest
from benchmarks.emulation.machine import CPUS, Machine
from benchmarks.latency import SHAPES, convert_peers, noise
from edge_mtmvis.bundle.storage import FORMATS, file_name
from edge_mtmvis.choices import Precision
from edge_mtmvis.exporting.export import build_bundle
from edge_mtmvis.exporting.verify import MAX_ERROR
from edge_mtmvis.registry import BUILT_IN
from edge_mtmvis.training.train import Settings

PEER = "tinierhar"
QUANTIZE_TFLITE = """
import sys
from ai_edge_quantizer import quantizer, recipe
quantizer.Quantizer(sys.argv[1], recipe.dynamic_wi8_afp32()).quantize().export_model(sys.argv[2])
"""
MAX_TIE_ERROR = 0.05
"""In integer layers, two processors may round a near tie differently."""


def peer_files(folder, shape):
    for engine in FORMATS:
        fp32, int8 = folder / f"{PEER}-{shape}.{engine}", folder / f"{PEER}-{shape}-int8.{engine}"
        if not int8.exists() and engine == "onnx":
            quantize_dynamic(fp32, int8, weight_type=QuantType.QUInt8)
        elif not int8.exists():
            uv = ["uv", "run", "--no-project", "--isolated", "--with=ai-edge-quantizer"]
            subprocess.run([*uv, "python", "-c", QUANTIZE_TFLITE, fp32, int8], check=True, stdout=sys.stderr)
        yield (PEER, engine, "fp32"), fp32
        yield (PEER, engine, "int8"), int8


def our_files(folder, sizes, networks):
    """Instructions hardly depend on the weights, so each network is trained briefly on made-up windows."""
    dataset = noise(*sizes)
    dataset = replace(dataset, routines=("a", "b"), routine=2 * dataset.row // len(dataset))  # For `aroma`.
    for network in networks:
        learner = Settings(network, steps=150).fit(dataset)
        for precision in get_args(Precision):
            bundle, out = (
                build_bundle(learner, precision=precision, data=dataset)[0],
                folder / network / precision,
            )
            bundle.write(out)
            yield from (((network, engine, precision), out / file_name(engine)) for engine in bundle.files)


def compare(machine, files, out):
    """Each file's instructions for a window, and how far its outputs are from the host's."""
    marks = machine.python("-m", guest.__name__, out, *files.values())
    spans = np.diff(np.reshape(marks, (len(files), 2)))[:, 0]
    with np.load(out) as outputs:
        for (key, path), span, found in zip(files.items(), spans, outputs.values(), strict=True):
            expected = guest.run(path)
            error = np.abs(found - expected) / np.maximum(np.abs(expected), 1)
            yield key, (round(span / guest.COUNTED), float(error.max()))


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--cache", type=Path, help="keep the converted peers and Arm's packages here")
    options.add_argument("--cpu", choices=CPUS, default="cortex-a53")
    options.add_argument("--shapes", nargs="+", choices=SHAPES, default=SHAPES)
    options.add_argument("--networks", nargs="+", choices=BUILT_IN, default=list(BUILT_IN))
    options, wrong = options.parse_args(), 0
    with tempfile.TemporaryDirectory() as scratch:
        scratch = Path(scratch)
        cache = (options.cache or scratch).resolve()
        cache.mkdir(parents=True, exist_ok=True)
        machine = Machine(cache, options.cpu)
        convert_peers(cache)
        for shape in options.shapes:
            files = dict([*our_files(scratch, SHAPES[shape], options.networks), *peer_files(cache, shape)])
            found = dict(compare(machine, files, scratch / "outputs.npz"))
            for (model, engine, precision), (instructions, error) in found.items():
                limit = MAX_TIE_ERROR if (model, precision) == ("compact", "int8") else MAX_ERROR
                wrong += model != PEER and not error <= limit
                report(
                    cpu=machine.cpu,
                    qemu=machine.qemu,
                    shape=shape,
                    engine=engine,
                    model=model,
                    precision=precision,
                    instructions=instructions,
                    **{
                        f"of_{PEER}_{p}": round(instructions / found[PEER, engine, p][0], 3)
                        for p in ("fp32", "int8")
                    },
                    max_error=float(f"{error:.2g}"),
                )
    if wrong:
        sys.exit(f"On Arm, {wrong} of our files are more than {MAX_ERROR:g} from the host's outputs.")


if __name__ == "__main__":
    main()
