"""Matrix products. Those with learned or fixed weights call a kernel in dense.c, one row at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.exporting.c.arithmetic import SUM, each, reduced
from edge_mtmvis.exporting.c.program import Program
from edge_mtmvis.exporting.c.tensors import (
    Index,
    Shape,
    Tensor,
    broadcast,
    loops,
    offset,
    transposed,
    with_unit_axes,
)

BLOCK = 8
"""The outputs that a kernel sums at once. dense.c has the same number."""
_ROUNDING = 1e-6

Element = Callable[[str], str]
Row = Callable[[Element, Element, Index], list[str]]
"""The lines for one row, given its inputs and its outputs by place, and the index of its weights."""


def product(program: Program, a: Tensor, b: Tensor) -> Tensor:
    """`a @ b` for any two tensors."""
    *groups, inputs, outputs = range(len(b.shape))
    columns = transposed(b, [*groups, outputs, inputs])
    rows = with_unit_axes(a, (*a.shape[:-1], 1, a.shape[-1]))
    columns = with_unit_axes(columns, (*columns.shape[:-2], 1, *columns.shape[-2:]))
    return reduced(program, SUM, each(program, "({} * {})", rows, columns), [-1], keep=False)


def dense(program: Program, x: Tensor, weight: NDArray[np.float32]) -> Tensor:
    """`x @ weight`, for a constant [..., inputs, outputs]."""
    if weight.shape[-1] < BLOCK:
        return product(program, x, program.constant(weight))
    row = _mirrored_row if _is_mirrored(weight) else _plain_row
    return by_rows(program, x, weight.shape, row(program, weight))


def by_rows(program: Program, x: Tensor, weight_shape: Shape, row: Row) -> Tensor:
    *groups, inputs, outputs = weight_shape
    rows = np.broadcast_shapes(x.shape[:-1], (*groups, 1))
    x = broadcast(x if rows == x.shape[:-1] else program.cheap(x), (*rows, inputs))
    y = program.buffer((*rows, outputs))

    def lines(index: Index) -> list[str]:
        places = index[len(index) - len(groups) - 1 : -1]
        group = ["0" if size == 1 else place for place, size in zip(places, groups, strict=True)]
        return row(lambda k: x.at([*index, k]), lambda j: y.at([*index, j]), group)

    return program.step(y, loops(rows, lines))


def padded(values: NDArray[Any], axis: int, multiple: int) -> NDArray[Any]:
    widths = [(0, 0)] * values.ndim
    widths[axis] = (0, -values.shape[axis] % multiple)
    return np.pad(values, widths)


def start_of(program: Program, table: NDArray[Any], group: Index) -> str:
    """A pointer to one group's part of a table whose first axes are the groups."""
    return f"{program.table(table)} + {offset(table.shape, [*group, *'0' * (table.ndim - len(group))])}"


def _in_blocks(weight: NDArray[np.float32]) -> NDArray[np.float32]:
    """[..., inputs, outputs] to [..., blocks, inputs, BLOCK], the order in which the kernel reads."""
    whole = padded(weight, -1, BLOCK)
    return whole.reshape(*whole.shape[:-1], -1, BLOCK).swapaxes(-2, -3)


def _plain_row(program: Program, weight: NDArray[np.float32]) -> Row:
    table, (inputs, outputs) = _in_blocks(weight), weight.shape[-2:]
    blocks = table.shape[-3]
    return lambda x, y, group: [
        f"float row[{inputs}], sums[{blocks * BLOCK}];",
        f"for (int k = 0; k < {inputs}; k++) row[k] = {x('k')};",
        f"dense(sums, row, {start_of(program, table, group)}, {inputs}, {blocks});",
        f"for (int j = 0; j < {outputs}; j++) {y('j')} = sums[j];",
    ]


def _is_mirrored(weight: NDArray[np.float32]) -> bool:
    """Whether its columns are odd and even about the middle row by turns, as a cosine transform's are."""
    if weight.ndim != 2 or len(weight) < BLOCK:
        return False
    signs = np.resize([-1, 1], weight.shape[1])
    return bool(np.abs(weight - weight[::-1] * signs).max() <= _ROUNDING * np.abs(weight).max())


def _mirrored_row(program: Program, weight: NDArray[np.float32]) -> Row:
    """Folding the row about its middle halves both the work and the table."""
    inputs, outputs = weight.shape
    half = (inputs + 1) // 2
    top = padded(weight[:half], -1, 2)
    if inputs % 2:
        top[-1] /= 2  # The middle value is added to itself.
    odd, even = (program.table(_in_blocks(top[:, first::2])) for first in (0, 1))
    blocks = len(_in_blocks(top[:, ::2]))
    return lambda x, y, _: [
        f"float odd[{half}], even[{half}], sums[2][{blocks * BLOCK}];",
        f"for (int k = 0; k < {half}; k++) {{",
        f"    float early = {x('k')}, late = {x(f'({inputs - 1} - k)')};",
        "    odd[k] = early - late;",
        "    even[k] = early + late;",
        "}",
        f"dense(sums[0], odd, {odd}, {half}, {blocks});",
        f"dense(sums[1], even, {even}, {half}, {blocks});",
        f"for (int j = 0; j < {outputs}; j++) {y('j')} = sums[j & 1][j >> 1];",
    ]
