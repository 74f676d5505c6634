"""Element-wise steps and reductions, from which most operators are made."""

import functools
import itertools
import math
from collections.abc import Sequence

import numpy as np

from edge_mtmvis.exporting.c.program import Program
from edge_mtmvis.exporting.c.tensors import Index, Tensor, broadcast, loops, number, with_unit_axes

SUM, LARGER, SMALLER = "({} + {})", "larger({}, {})", "smaller({}, {})"
_MOST_UNROLLED = 4
"""A reduction this short, such as over x, y and z, is one expression, so it fuses with its neighbours."""


def each(program: Program, formula: str, *operands: Tensor) -> Tensor:
    """`formula` of the operands' elements, with broadcasting."""
    shape = np.broadcast_shapes(*(x.shape for x in operands))
    spread = [broadcast(program.cheap(x) if x.size < math.prod(shape) else x, shape) for x in operands]
    return Tensor(shape, lambda index: formula.format(*(x.at(index) for x in spread)), costly=True)


def reduced(program: Program, formula: str, x: Tensor, axes: Sequence[int], keep: bool = True) -> Tensor:
    """`formula` joins two values into one."""
    axes = [axis % len(x.shape) for axis in axes]
    shape = tuple(1 if axis in axes else size for axis, size in enumerate(x.shape))
    across = tuple(x.shape[axis] for axis in axes)

    def element(index: Index, inner: Index) -> str:
        places = dict(enumerate(index)) | dict(zip(axes, inner, strict=True))
        return x.at(list(places.values()))

    def unrolled(index: Index) -> str:
        inners = itertools.product(*(map(str, range(size)) for size in across))
        return functools.reduce(formula.format, (element(index, inner) for inner in inners))

    def looped(index: Index) -> list[str]:
        start = "0" if formula == SUM else element(index, ["0"] * len(axes))
        join = loops(across, lambda inner: [f"all = {formula.format('all', element(index, inner))};"], "k")
        return [f"float all = {start};", *join, f"{y.at(index)} = all;"]

    if math.prod(across) <= _MOST_UNROLLED:
        y = Tensor(shape, unrolled, costly=True)
    else:
        y = program.buffer(shape)
        program.step(y, loops(shape, looped))
    return y if keep else with_unit_axes(y, tuple(n for axis, n in enumerate(shape) if axis not in axes))


def mean(program: Program, x: Tensor, axes: Sequence[int], keep: bool = True) -> Tensor:
    share = number(1 / math.prod(x.shape[axis] for axis in axes))
    return each(program, f"({{}} * {share})", reduced(program, SUM, x, axes, keep))


def level(program: Program, x: Tensor) -> Tensor:
    """The mean along the last axis, summed as distances from the first value.

    A plain running sum of gravity would round away as much as a device at rest moves.
    """
    first = Tensor((*x.shape[:-1], 1), x.at)
    return each(program, SUM, first, mean(program, each(program, "({} - {})", x, first), [-1]))
