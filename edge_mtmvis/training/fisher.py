"""Adaptive Fisher regularisation: equations 18 to 20."""

from collections.abc import Callable, Iterable, Mapping

import torch
from torch import Tensor
from torch.nn import functional

from edge_mtmvis.networks.mtmvis import LAYERS
from edge_mtmvis.networks.network import Network
from edge_mtmvis.training.examples import Examples

SAMPLES = 24
DECAY = 0.9
"""What a stage keeps of the earlier Fisher values. A plain sum would grow until nothing could move."""
_LAYER_OF = {"alignment": 0, "mtmvis.dense": 1, "mtmvis.experts": 2, "mtmvis.gate": 2}


def mean_squared_gradient(losses: Iterable[Tensor], weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The mean of each sample's own squared gradient. Gradients that cancel out must still count."""
    total = {name: torch.zeros_like(weight) for name, weight in weights.items()}
    count = 0
    for loss in losses:
        gradients = torch.autograd.grad(loss, list(weights.values()), materialize_grads=True)
        for values, gradient in zip(total.values(), gradients, strict=True):
            values.addcmul_(gradient, gradient)
        count += 1
    return {name: values / count for name, values in total.items()}


def measure_fisher(network: Network, examples: Examples, adaptive: bool = True) -> dict[str, Tensor]:
    """How much each weight matters to these examples.

    With `adaptive`, a layer's values are scaled by its share of the layer attention, as in equation 19.
    """
    sample = examples.select(torch.randperm(examples.size)[:SAMPLES])
    attention = []

    def loss(one: Examples) -> Tensor:
        result = network(network.alignment.standardise(one.features), one.present, one.task)
        attention.append(result.layer_weights.detach().flatten())
        return functional.cross_entropy(network.class_logits(result.logits), one.label)

    fisher = mean_squared_gradient(map(loss, sample.batches(1)), dict(network.named_parameters()))
    if adaptive:
        shares = LAYERS * torch.stack(attention).mean(0)
        for name, values in fisher.items():
            for prefix, layer in _LAYER_OF.items():
                if name.startswith(prefix):
                    values *= shares[layer]
    return fisher


def accumulate(earlier: Mapping[str, Tensor], latest: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name: values + DECAY * earlier[name] for name, values in latest.items()}


def penalty(
    network: Network, fisher: Mapping[str, Tensor], strength: float
) -> Callable[[list[Tensor]], None]:
    """A step that adds the gradient of `strength * fisher * (weight - its value now)²`."""
    weights = dict(network.named_parameters())
    anchors = [weight.detach().clone() for weight in weights.values()]
    stiffness = [2 * strength * fisher[name] for name in weights]

    def add(gradients: list[Tensor]) -> None:
        for gradient, weight, anchor, k in zip(gradients, weights.values(), anchors, stiffness, strict=True):
            gradient.addcmul_(k, weight - anchor)

    return add
