"""Tensors as C expressions. An element is computed where it is read, which fuses element-wise steps."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

Shape = tuple[int, ...]
Index = Sequence[str]
"""A C expression for each axis."""


@dataclass(frozen=True)
class Tensor:
    """`at` gives the expression of one element. If it is `costly`, no element should be read twice.

    `array` names the C array that holds exactly these values in this order, if there is one.
    """

    shape: Shape
    at: Callable[[Index], str]
    costly: bool = False
    array: str | None = None

    @property
    def size(self) -> int:
        return math.prod(self.shape)


def number(value: float) -> str:
    """Nine digits give back any float32."""
    return f"{value:#.9g}f"


def offset(shape: Shape, index: Index) -> str:
    """The place of an element in row-major order."""
    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    terms = [
        place if stride == 1 else f"{place} * {stride}"
        for place, stride in zip(index, strides, strict=True)
        if place != "0"
    ]
    return " + ".join(terms) or "0"


def in_array(name: str, shape: Shape) -> Tensor:
    return Tensor(shape, lambda index: f"{name}[{offset(shape, index)}]", array=name)


def viewed(x: Tensor, shape: Shape, source: Callable[[Index], Index]) -> Tensor:
    """The tensor whose element at an index is that of `x` at `source(index)`."""
    return replace(x, shape=shape, at=lambda index: x.at(source(index)), array=None)


def long_axes(shape: Shape) -> list[int]:
    return [size for size in shape if size != 1]


def with_unit_axes(x: Tensor, shape: Shape) -> Tensor:
    """`x` in a shape that differs only by axes of length 1."""

    def source(index: Index) -> Index:
        places = (place for place, size in zip(index, shape, strict=True) if size != 1)
        return ["0" if size == 1 else next(places) for size in x.shape]

    return in_array(x.array, shape) if x.array else viewed(x, shape, source)


def broadcast(x: Tensor, shape: Shape) -> Tensor:
    def source(index: Index) -> Index:
        last = index[len(shape) - len(x.shape) :]
        return ["0" if size == 1 else place for place, size in zip(last, x.shape, strict=True)]

    return viewed(x, shape, source)


def transposed(x: Tensor, order: Sequence[int]) -> Tensor:
    shape = tuple(x.shape[axis] for axis in order)
    return viewed(x, shape, lambda index: [index[order.index(axis)] for axis in range(len(order))])


def shifted(index: Index, axis: int, by: int) -> Index:
    moved = list(index)
    if by:
        moved[axis] = str(by) if index[axis] == "0" else f"({index[axis]} + {by})"
    return moved


def resized(shape: Shape, axis: int, size: int) -> Shape:
    sizes = list(shape)
    sizes[axis] = size
    return tuple(sizes)


def loops(shape: Shape, body: Callable[[Index], list[str]], counter: str = "i") -> list[str]:
    """The lines that run `body` at every index of a shape."""
    index = ["0" if size == 1 else f"{counter}{axis}" for axis, size in enumerate(shape)]
    lines = body(index)
    for place, size in reversed(list(zip(index, shape, strict=True))):
        if size != 1:
            lines = [f"for (int {place} = 0; {place} < {size}; {place}++) {{", *indented(lines), "}"]
    return lines


def indented(lines: Sequence[str]) -> list[str]:
    return [f"    {line}" for line in lines]
