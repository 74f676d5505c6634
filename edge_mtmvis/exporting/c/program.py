"""The steps of a graph as C functions, and a place in one work area for each tensor between them."""

import re
import textwrap
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.exporting.c.tensors import Shape, Tensor, in_array, indented, loops, number

_C_TYPES = {"float32": "float", "int8": "int8_t"}
_BUFFER = re.compile(r"\bt\d+\b")


@dataclass(frozen=True)
class _Step:
    """`lines` fill the buffer `result`."""

    result: str
    lines: list[str]

    @property
    def reads(self) -> list[str]:
        return sorted(set(_BUFFER.findall(" ".join(self.lines))) - {self.result})


@dataclass(frozen=True)
class Code:
    """`text` defines `run_graph(float *work)`. `places` are those of the inputs and outputs in `work`."""

    text: str
    work_floats: int
    places: dict[str, int]


class Program:
    def __init__(self) -> None:
        self._sizes: dict[str, int] = {}
        self._steps: list[_Step] = []
        self._tables: dict[str, NDArray[Any]] = {}

    def buffer(self, shape: Shape) -> Tensor:
        name = f"t{len(self._sizes)}"
        tensor = in_array(name, shape)
        self._sizes[name] = tensor.size
        return tensor

    def table(self, values: NDArray[Any]) -> str:
        """The name of a constant array. Equal ones are kept once."""
        for name, known in self._tables.items():
            if known.dtype == values.dtype and np.array_equal(known, values.ravel()):
                return name
        name = f"table{len(self._tables)}"
        self._tables[name] = values.ravel()
        return name

    def constant(self, values: NDArray[Any]) -> Tensor:
        if values.size == 1:
            return Tensor(values.shape, lambda _: f"({number(values.item())})")
        return in_array(self.table(values.astype(np.float32)), values.shape)

    def step(self, result: Tensor, lines: list[str]) -> Tensor:
        self._steps.append(_Step(str(result.array), lines))
        return result

    def copy(self, x: Tensor) -> Tensor:
        y = self.buffer(x.shape)
        return self.step(y, loops(x.shape, lambda index: [f"{y.at(index)} = {x.at(index)};"]))

    def cheap(self, x: Tensor) -> Tensor:
        """`x`, in a form whose elements may be read many times."""
        return self.copy(x) if x.costly else x

    def finish(self, inputs: Mapping[str, Tensor], outputs: Mapping[str, Tensor]) -> Code:
        outputs = {name: x if x.array in self._sizes else self.copy(x) for name, x in outputs.items()}
        first, last = ([str(x.array) for x in ports.values()] for ports in (inputs, outputs))
        places = self._places(first, last)
        functions, calls = [], []
        for count, step in enumerate(self._steps):
            reads = "".join(f", const float *restrict {name}" for name in step.reads)
            head = f"static void step{count}(float *restrict {step.result}{reads}) {{"
            functions.append("\n".join([head, *indented(step.lines), "}"]))
            arguments = ", ".join(f"work + {places[name]}" for name in (step.result, *step.reads))
            calls.append(f"step{count}({arguments});")
        used = set(re.findall(r"\btable\d+\b", " ".join(functions)))
        tables = [_definition(name, values) for name, values in self._tables.items() if name in used]
        run = "\n".join(["static void run_graph(float *work) {", *indented(calls), "}"])
        return Code(
            "\n\n".join([*tables, *functions, run]) + "\n",
            max(place + self._sizes[name] for name, place in places.items()),
            {port: places[str(x.array)] for port, x in {**inputs, **outputs}.items()},
        )

    def _places(self, inputs: Collection[str], outputs: Collection[str]) -> dict[str, int]:
        """Largest first, each buffer takes the lowest place that is free for as long as it is needed."""
        born = dict.fromkeys(inputs, -1) | {step.result: at for at, step in enumerate(self._steps)}
        last_read = born | {name: at for at, step in enumerate(self._steps) for name in step.reads}
        last_read |= dict.fromkeys(outputs, len(self._steps))
        places: dict[str, int] = {}
        for name in sorted(born, key=lambda name: -self._sizes[name]):
            rivals = [x for x in places if born[x] <= last_read[name] and born[name] <= last_read[x]]
            place = 0
            for rival in sorted(rivals, key=places.__getitem__):
                if place + self._sizes[name] <= places[rival]:
                    break
                place = max(place, places[rival] + self._sizes[rival])
            places[name] = place
        return places


def _definition(name: str, values: NDArray[Any]) -> str:
    items = map(number if values.dtype == np.float32 else str, values.tolist())
    rows = textwrap.wrap(", ".join(items), 100, break_on_hyphens=False)
    head = f"static const {_C_TYPES[values.dtype.name]} {name}[{values.size}] = {{"
    return "\n".join([head, *indented(rows), "};"])
