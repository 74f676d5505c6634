"""The one training loop, and the paper's losses."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from threadpoolctl import ThreadpoolController
from torch import Tensor
from torch.nn import functional
from torch.optim.adamw import adamw

from edge_mtmvis.networks.base import GENERAL, Base, Embedder
from edge_mtmvis.networks.network import Network
from edge_mtmvis.training.augment import drop_streams, personal_habits, turned_copies
from edge_mtmvis.training.examples import Examples, join
from edge_mtmvis.training.junk import junk

_THREAD_POOLS = ThreadpoolController()
_NOISE_ROWS = 1024
_WARM_UP = 0.1
_JUNK_EVERY = 6
_JUNK_BATCH = 24
_JUNK_WEIGHT = 0.15
_JUNK_SHARE = 0.025
"""Of a batch, where junk is background. It is easy to learn."""
_TURNED_COPIES = 0.25
"""For each example."""


@dataclass(frozen=True)
class Recipe:
    """`noise` and `habits` are in standard deviations. `own_task` is the share of a person's windows
    that train their own task; the rest train the general one. `turned` is the share of a batch whose devices
    are turned any way: more makes that case better, and the usual way of wearing them worse."""

    steps: int
    batch: int = 128
    learning_rate: float = 1e-2
    weight_decay: float = 0.25
    label_smoothing: float = 0.1
    noise: float = 0.4
    habits: float = 1.0
    view_dropout: float = 0.2
    stream_dropout: float = 0.01
    view_loss: float = 0.3
    view_agreement: float = 0.05
    own_task: float = 0.35
    turned: float = 0.12


@contextmanager
def reproducibly(seed: int) -> Iterator[None]:
    """The same seed gives the same result, whatever the number of cores, and the caller's state is kept.

    The network is too small to gain from a second thread.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    try:
        with torch.random.fork_rng(devices=[]), _THREAD_POOLS.limit(limits=1, user_api="blas"):
            torch.default_generator.manual_seed(seed % 2**63)
            yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)


def _loss(network: Network, batch: Examples, recipe: Recipe, junk: Tensor | None) -> Tensor:
    """Equation 21 without its Fisher term. `batch.features` are standardised."""
    task = batch.task
    result = network(batch.features, batch.present, task)
    smoothing = recipe.label_smoothing
    logits = network.class_logits(result.logits)
    loss = functional.cross_entropy(logits, batch.label, label_smoothing=smoothing, reduction="none")
    views = network.alignment.views
    if views > 1 and (recipe.view_loss or recipe.view_agreement):
        alone = network.class_logits(network.mtmvis.view_logits(result, task)).log_softmax(-1)
        right = alone.gather(2, batch.label[:, None, None].expand(-1, views, 1)).squeeze(2)
        each = -recipe.view_loss * torch.lerp(right, alone.mean(-1), smoothing)
        apart = (alone.exp() - logits.detach().softmax(-1)[:, None]).square().sum(-1)
        each = each + recipe.view_agreement * (apart + 1e-6).sqrt()
        seen = (batch.present @ network.alignment.membership.T > 0).float()
        loss = loss + (each * seen).sum(1) / seen.sum(1)
    if network.people:
        log_variance = network.log_variance[task]
        loss = loss * (-log_variance).exp() + log_variance / 2
    if junk is None or not isinstance(network, Embedder):
        return loss.mean()
    return loss.mean() + junk_loss(network, junk, batch.present, result.embedding)


def junk_loss(network: Embedder, junk: Tensor, present: Tensor, embedding: Tensor) -> Tensor:
    """Push junk further from every real window than real windows typically are from each other."""
    some = junk[torch.randint(len(junk), (_JUNK_BATCH,))]
    found = network.embed(some, present[:_JUNK_BATCH])[:, 0]
    real = embedding.detach()[:, 0, 0]
    typical = (real - real.roll(1, 0)).norm(dim=1).mean() + 1e-6
    nearest = (found - real).norm(dim=2).amin(1)
    loss: Tensor = _JUNK_WEIGHT * (1.3 - nearest / typical).relu().mean()
    return loss


def _batches(
    network: Network, examples: Examples, weights: Tensor, recipe: Recipe, worn: int
) -> Iterator[Examples]:
    """Standardised, with noise. Habits are measured on the first `worn` examples."""
    size, count = recipe.batch, recipe.steps * recipe.batch
    views = torch.tensor(network.layout.network_views)
    standard = torch.empty_like(examples.features)
    for out, features in zip(standard.split(1024), examples.features.split(1024), strict=True):
        out[:] = network.alignment.standardise(features)
    habits = None
    if recipe.habits:
        habits = personal_habits(*examples._replace(features=standard).select(slice(worn)))
    # Drawing fresh noise for each step would take a third of the time.
    noise = recipe.noise * torch.randn(min(_NOISE_ROWS, count // 32) + size, *standard.shape[1:])
    for rows in torch.multinomial(weights, count, replacement=True).split(size):
        first = int(torch.randint(len(noise) - size + 1, ()))
        features = standard.index_select(0, rows).add_(noise[first : first + size])
        if habits is not None:
            strength = recipe.habits * torch.randn(size, network.alignment.views, 1, 1)[:, views]
            features.addcmul_(habits.index_select(0, torch.randint(len(habits), (size,))), strength)
        present = drop_streams(examples.present[rows], views, recipe.view_dropout, recipe.stream_dropout)
        task = examples.task[rows].where(torch.rand(size) < recipe.own_task, GENERAL)
        yield Examples(features, present, examples.label[rows], task)


def _mixed(*parts: tuple[Examples, Tensor, float]) -> tuple[Examples, Tensor]:
    """Join examples, each part with its own weights and its share of the whole."""
    weights = [share * weights / weights.sum() for _, weights, share in parts]
    return join([examples for examples, _, _ in parts]), torch.cat(weights)


def optimise(
    network: Network,
    examples: Examples,
    weights: Tensor,
    recipe: Recipe,
    on_step: Callable[[list[Tensor]], object],
) -> None:
    """Train on examples drawn in proportion to `weights`. `on_step` may add to the gradients.

    Junk is trained to get a high unknown score. A network with a background also trains on devices that are
    turned any way.
    """
    worn, background = examples.size, len(network.mtmvis.output_bias)
    litter = junk(network, examples.select(examples.label != background))
    if network.has_background:
        turned = turned_copies(network, examples, weights, max(round(_TURNED_COPIES * examples.size), 64))
        codes = torch.full((len(litter),), background)
        as_examples = Examples(litter, torch.ones(litter.shape[:2]), codes, torch.full_like(codes, GENERAL))
        examples, weights = _mixed(
            (examples, weights, 1 - recipe.turned - _JUNK_SHARE),
            (turned, torch.ones(turned.size), recipe.turned),
            (as_examples, torch.ones(len(litter)), _JUNK_SHARE),
        )
    litter = network.alignment.standardise(litter)
    batches = enumerate(_batches(network, examples, weights, recipe, worn))
    losses = (
        _loss(network, batch, recipe, None if step % _JUNK_EVERY else litter) for step, batch in batches
    )
    descend(network, losses, recipe, on_step)


def descend(
    network: Base, losses: Iterable[Tensor], recipe: Recipe, on_step: Callable[[list[Tensor]], object]
) -> None:
    """One step of AdamW for each loss."""
    parameters: list[Tensor] = list(network.parameters())
    means, squares = ([torch.zeros_like(p) for p in parameters] for _ in range(2))
    counts = [torch.zeros(()) for _ in parameters]
    for step, loss in enumerate(losses):
        found = torch.autograd.grad(loss, parameters, materialize_grads=True)
        gradients = [gradient.contiguous() for gradient in found]
        rising, falling = (step + 1) / recipe.steps / _WARM_UP, (1 - step / recipe.steps) / (1 - _WARM_UP)
        with torch.no_grad():
            on_step(gradients)
            # The function spares the seconds that the AdamW class spends importing torch's compiler.
            adamw(
                parameters, gradients, means, squares, [], counts,
                fused=True, amsgrad=False, maximize=False, beta1=0.9, beta2=0.98, eps=1e-8,
                lr=recipe.learning_rate * min(rising, falling), weight_decay=recipe.weight_decay,
            )  # fmt: skip
