"""Integer layers: a product and the ReLU after it, summed in int32 by the kernel in dense_int8.c."""

import numpy as np

from edge_mtmvis.exporting.c.products import Element, by_rows, padded, start_of
from edge_mtmvis.exporting.c.program import Program
from edge_mtmvis.exporting.c.tensors import Index, Tensor, number
from edge_mtmvis.exporting.quantize import Grid, Stored

_TILE = 4
"""The kernel takes this many inputs for this many outputs at once."""
_ARM_ORDER = [0, 2, 1, 3]


def _on_grid(steps: str, grid: Grid) -> str:
    return f"on_grid({steps}, {grid.zero_point + 128})"


def integer_layer(program: Program, x: Tensor, weight: Stored) -> Tensor:
    """The output's grid has no negative value, so rounding to it is the ReLU."""
    values, scale, source, target = weight
    assert scale is not None and source and target
    *groups, inputs, outputs = values.shape
    whole = padded(padded(values, -1, _TILE), -2, _TILE)
    width, blocks = whole.shape[-2], whole.shape[-1] // _TILE
    tiles = whole.reshape(*groups, width // _TILE, _TILE, blocks, _TILE)
    table = np.einsum("...akbj->...bajk", tiles)[..., _ARM_ORDER]
    rescaling = number(scale.item() * source.scale / target.scale)

    def row(x: Element, y: Element, group: Index) -> list[str]:
        taken = _on_grid(f"{x('k')} * {number(1 / source.scale)}", source)
        given = _on_grid(f"(float)sums[j] * {rescaling}", target)
        return [
            f"int16_t row[{width}];",
            f"int32_t sums[{blocks * _TILE}];",
            f"for (int k = 0; k < {inputs}; k++) row[k] = (int16_t){taken};",
            *(f"row[{k}] = 0;" for k in range(inputs, width)),
            f"dense_int8(sums, row, {start_of(program, table, group)}, {width}, {blocks});",
            f"for (int j = 0; j < {outputs}; j++) {y('j')} = (float){given} * {number(target.scale)};",
        ]

    return by_rows(program, x, values.shape, row)
