"""What each view is worth: the answers with some views absent, and where the attention goes."""

from itertools import combinations

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from edge_mtmvis.evaluation.trial import Confusion, Trial
from edge_mtmvis.networks.layers import dots
from edge_mtmvis.networks.mtmvis import LAYERS, Mtmvis
from edge_mtmvis.networks.network import Network
from edge_mtmvis.signals.layout import Layout
from edge_mtmvis.training.examples import Examples

LAYER_NAMES = ("aligned input", "dense layers", "mixture of experts")
_EVERY_SUBSET_UP_TO = 4
Subset = tuple[int, ...]


def view_names(layout: Layout) -> list[str]:
    """The network's views, which are the streams under `--view-by sensor`."""
    return list(map(str, layout.streams if layout.view_by == "sensor" else layout.views))


def subsets(views: int) -> list[Subset]:
    """Every subset of a few views. Of more: each alone, all but each, and all."""
    sizes = range(1, views + 1) if views <= _EVERY_SUBSET_UP_TO else (1, views - 1, views)
    return [subset for size in sizes for subset in combinations(range(views), size)]


@torch.no_grad()
def confusion_with(trial: Trial, examples: Examples, subset: Subset) -> Confusion:
    """The other views are absent, as on a device. A window with none of these views is left out."""
    network = trial.learner.network
    kept = torch.from_numpy(np.isin(network.layout.network_views, subset))
    blank = network.features(torch.zeros(1, *trial.test.signal.shape[1:]))
    reduced = examples._replace(
        features=examples.features.where(kept[:, None, None], blank), present=examples.present * kept
    )
    heard = reduced.present.any(dim=1).numpy()
    return trial.confusion(trial.test.label[heard], trial.learner.answer(reduced)[0][heard])


def attends(network: Network) -> bool:
    return isinstance(getattr(network, "mtmvis", None), Mtmvis)


@torch.no_grad()
def attention(network: Network, examples: Examples) -> tuple[Tensor, Tensor]:
    """The general task's weights on the views [N, views] and on the layers [N, LAYERS]."""
    result = network(network.alignment.standardise(examples.features), examples.present)
    views = result.layers.flatten(2)[:, None]
    scores = dots(network.mtmvis.view_query, views).tanh() + network.alignment.biases(examples.present)[1]
    return scores.softmax(-1).flatten(1), result.layer_weights.reshape(-1, LAYERS)


def attention_by_activity(trial: Trial, examples: Examples) -> list[NDArray[np.float64]]:
    """The weights on views and on layers, each summed over an activity's windows."""
    network = trial.learner.network.for_task(trial.task)
    sums = []
    for parts in zip(*(attention(network, batch) for batch in examples.batches(256)), strict=True):
        sums.append(np.zeros((len(trial.test.labels), parts[0].shape[1])))
        np.add.at(sums[-1], trial.test.label, torch.cat(parts).numpy())
    return sums
