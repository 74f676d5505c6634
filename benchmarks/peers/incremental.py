"""Compact versions of the MTMVIS paper's baselines, written from its descriptions of them.

They are not their authors' code. All three read the same standardised descriptors as `compact`.
"""

import torch
from torch import nn
from torch.nn import functional

from edge_mtmvis.training.fisher import mean_squared_gradient

WIDTH = 48
STEPS, BATCH = 40, 128


def _layer(inputs):
    return nn.Sequential(nn.Linear(inputs, WIDTH), nn.ReLU())


class _Heads(nn.Module):
    """An output layer for each task."""

    def __init__(self, tasks, inputs, classes):
        super().__init__()
        self.all, self.classes = nn.Linear(inputs, tasks * classes), classes

    def forward(self, x, task):
        return self.all(x).view(len(x), -1, self.classes)[torch.arange(len(x)), task]


class CompactIadm(nn.Module):
    """One task and one view: attention over the hidden layers, which also weighs their Fisher values."""

    def __init__(self, views, inputs, tasks, classes):
        super().__init__()
        self.layers = nn.ModuleList([_layer(views * inputs), _layer(WIDTH), _layer(WIDTH)])
        self.query, self.output = nn.Linear(WIDTH, 1), nn.Linear(WIDTH, classes)

    def forward(self, x, task):
        hidden = [x.flatten(1)]
        for layer in self.layers:
            hidden.append(layer(hidden[-1]))
        stacked = torch.stack(hidden[1:], dim=1)
        self.attention = self.query(stacked).tanh().softmax(1)
        return self.output((self.attention * stacked).sum(1))

    def importance(self, name):
        shares = self.attention.detach().mean((0, 2))
        return len(shares) * shares[int(name.split(".")[1])] if name.startswith("layers") else 1.0


class CompactDmtmv(nn.Module):
    """A network that all views share, one for each view, and one for each task."""

    def __init__(self, views, inputs, tasks, classes):
        super().__init__()
        self.shared = _layer(inputs)
        self.specific = nn.ModuleList(_layer(inputs) for _ in range(views))
        self.joint, self.heads = _layer((views + 1) * WIDTH), _Heads(tasks, WIDTH, classes)

    def forward(self, x, task):
        own = [layer(x[:, view]) for view, layer in enumerate(self.specific)]
        return self.heads(self.joint(torch.cat([self.shared(x).mean(1), *own], dim=1)), task)


class CompactAsm2tv(nn.Module):
    """A learned policy picks a shared block for each task and view. All windows here are labelled, so its
    semi-supervised loss is left out."""

    BLOCKS = 4

    def __init__(self, views, inputs, tasks, classes):
        super().__init__()
        self.encoders = nn.ModuleList(_layer(inputs) for _ in range(views))
        self.blocks = nn.Linear(WIDTH, self.BLOCKS * WIDTH)
        self.policy = nn.Parameter(torch.zeros(tasks, views, self.BLOCKS))
        self.heads = _Heads(tasks, views * WIDTH, classes)

    def forward(self, x, task):
        encoded = torch.stack([layer(x[:, view]) for view, layer in enumerate(self.encoders)], dim=1)
        blocks = self.blocks(encoded).relu().unflatten(-1, (self.BLOCKS, WIDTH))
        policy = self.policy[task]
        choice = functional.gumbel_softmax(policy) if self.training else policy.softmax(-1)
        return self.heads((choice[..., None] * blocks).sum(2).flatten(1), task)


def learn_stages(model, stages, learning_rate, fisher_strength=0.0):
    """Each stage is `(x [N, views, inputs], task, label)`."""
    weights = dict(model.named_parameters())
    fisher = {name: torch.zeros_like(weight) for name, weight in weights.items()}
    for x, task, label in stages:
        anchors = {name: weight.detach().clone() for name, weight in weights.items()}
        optimiser = torch.optim.Adam(weights.values(), learning_rate, fused=True)

        def loss(rows, x=x, task=task, label=label):
            return functional.cross_entropy(model(x[rows], task[rows]), label[rows], label_smoothing=0.1)

        for rows in torch.randint(len(x), (STEPS, BATCH)):
            optimiser.zero_grad()
            loss(rows).backward()
            for name, weight in weights.items() if fisher_strength else ():
                weight.grad.addcmul_(fisher[name], weight.detach() - anchors[name], value=2 * fisher_strength)
            optimiser.step()
        if fisher_strength:
            latest = mean_squared_gradient(map(loss, torch.randint(len(x), (24, 1))), weights)
            model(x, task)
            fisher = {name: fisher[name] + model.importance(name) * latest[name] for name in fisher}
    return model.eval()
