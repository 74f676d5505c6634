"""Making dense layers compute in int8: the ranges of their activations, and the rounding of their weights."""

import operator

import numpy as np
import torch
from torch import Tensor

from edge_mtmvis.exporting.quantize import Grid, Stored
from edge_mtmvis.exporting.simulate import Answering, Intercepted, Product
from edge_mtmvis.networks.base import CLIP, Base
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.training.examples import describe, join
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.rehearsal import recall_evenly

_SAMPLES = 2000
"""From the memory, and at most as many windows of the data."""
_COVERED = 0.998
"""The share of windows that set a range. A spike is among the rest, so it cannot stretch one."""
_HEADROOM = 1.25
"""For motion unlike the memory's. It added 4% to the mean error on new people of four public sets, and took
away most of the saturation on still devices."""
_NARROWEST = 1e-3
"""The range of a layer that never fires. Engines refuse a scale of zero."""
_DAMPING = 0.03
"""Noise assumed on each input, as a share of their mean square, so that no weight leans on a coincidence."""


def _samples(learner: Learner[Base], network: Base, data: Dataset | None) -> dict[str, Tensor]:
    """The memory always counts, since the data may lack activities that the model knows."""
    parts = [recall_evenly(learner.memory, network, learner.labels, _SAMPLES)]
    if data:
        spread_out = np.arange(0, len(data), -(-len(data) // _SAMPLES))
        parts.append(describe(data.select(spread_out), network.features))
    features, present, *_ = join(parts)
    # The network ignores an absent stream, whose descriptors would otherwise widen the ranges.
    features = torch.where(present[:, :, None, None] > 0, features, network.alignment.centre)
    return {"features": features, "present": present}


def _grid(values: Tensor) -> Grid:
    """For activations [windows, ...]. Zero is always on the grid."""
    reach = float(values.abs().flatten(1).amax(1).quantile(_COVERED))
    if values.min() < 0:  # Standardised descriptors, which may go as far as the network clips them.
        return Grid(float(np.float32(max(reach, CLIP) / 127)), 0)
    return Grid(float(np.float32(max(reach * _HEADROOM, _NARROWEST) / 255)), -128)


def _in_steps(matrices: Tensor, inputs: Tensor) -> Tensor:
    """Whole numbers near `matrices` [groups, in, out], for `inputs` [groups, samples, in].

    Rows are rounded in turn, and the later ones make up for the error as far as their inputs are
    correlated with its input. This is GPTQ (Frantar et al., 2023). With it, one scale for a layer errs
    about as little as one for each output, which TFLite's batched product does not take.
    """
    moments = (inputs.mT @ inputs).double()
    damping = _DAMPING * moments.diagonal(dim1=1, dim2=2).mean() + 1e-9
    moments += damping * torch.eye(moments.shape[-1])
    shares = torch.linalg.cholesky(torch.linalg.inv(moments), upper=True)
    shares /= shares.diagonal(dim1=1, dim2=2)[..., None].clone()
    steps = matrices.double()
    for row in range(steps.shape[1]):
        error = steps[:, row] - steps[:, row].round().clamp(-127, 127)
        steps[:, row:] -= shares[:, row, row:, None] * error[:, None]
    return steps.round()


def _integer_layer(matrix: Tensor, inputs: Tensor, outputs: Tensor) -> Stored:
    """`matrix` is [in, out], or [groups, in, out] for `inputs` [samples, groups, 1, in]."""
    scale = matrix.abs().max().clamp_min(_NARROWEST) / 127
    matrices = matrix.reshape(-1, *matrix.shape[-2:])
    by_group = inputs.reshape(-1, len(matrices), inputs.shape[-1]).transpose(0, 1)
    values = _in_steps(matrices / scale, by_group).reshape(matrix.shape).to(torch.int8)
    return Stored(values.numpy(), scale.reshape([1] * matrix.ndim).numpy(), _grid(inputs), _grid(outputs))


@torch.no_grad()
def integer_layers(learner: Learner[Base], network: Base, data: Dataset | None) -> dict[str, Stored]:
    """The dense layers of `network`, one of the learner's tasks, by the names of their matrices.

    There are none without a memory: nothing else shows the range of every activity.
    """
    if not any(key.label in learner.labels for key in learner.memory.entries):
        return {}
    answering, layers = Answering(network), {}

    def calibrate(name: str, x: Tensor, product: Product) -> Tensor:
        y = product(x)
        layers[name] = _integer_layer(operator.attrgetter(name)(answering), x, y.relu())
        return y

    Intercepted(answering)(calibrate, _samples(learner, network, data))
    return layers
