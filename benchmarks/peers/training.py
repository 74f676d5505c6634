"""Training a peer until it stops improving, on the windows that our networks get."""

import time
from itertools import count
from typing import NamedTuple

import numpy as np
import torch
from sklearn.metrics import f1_score
from torch.nn import functional

from edge_mtmvis.training.optimise import reproducibly

BATCH = 64
STEPS_A_CHECK = 200
HALVE_AFTER, STOP_AFTER = 2, 4
"""Checks without a gain."""
GAIN = 0.003
_VALIDATED = 1500
_TIMED_STEPS = 50


class Curve(NamedTuple):
    """For each check: the validation F1, and the test answers."""

    validation: np.ndarray
    answers: np.ndarray


@torch.no_grad()
def _answers(model, windows):
    model.eval()
    return torch.cat([model(batch).argmax(1) for batch in windows.split(BATCH)]).numpy()


def _start(build, windows, labels, classes, learning_rate):
    """A new model, its optimiser, and a function that trains it on some rows."""
    model = build(3 * windows.shape[1], classes).to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(model.parameters(), learning_rate, fused=True)

    def step(rows):
        optimiser.zero_grad()
        functional.cross_entropy(model(windows[rows]), labels[rows]).backward()
        optimiser.step()

    return model, optimiser, step


def seconds_a_step(build, dataset):
    """The CPU time of the quickest of some steps, on one thread as in our own training."""
    some, elapsed = dataset.select(slice(None, None, 1 + len(dataset) // 2000)), []
    with reproducibly(0):
        step = _start(build, *map(torch.as_tensor, (some.windows(), some.label)), len(some.labels), 1e-3)[2]
        for rows in torch.randint(len(some), (_TIMED_STEPS, BATCH)):
            start = time.process_time()
            step(rows)
            elapsed.append(time.process_time() - start)
    return min(elapsed)


def train_peer(build, training, validation, test, classes, seed, learning_rate, steps_a_check=STEPS_A_CHECK):
    """`training` and `validation` are pairs of windows and labels; `test` is windows, and steers nothing."""
    windows, labels = map(torch.as_tensor, training)
    mean, spread = windows.mean((0, 3), keepdim=True), windows.std((0, 3), keepdim=True) + 1e-6
    windows, test = (windows - mean) / spread, (torch.as_tensor(test) - mean) / spread
    every = 1 + len(validation[1]) // _VALIDATED
    held, truth = (torch.as_tensor(validation[0][::every]) - mean) / spread, validation[1][::every]
    checks, best, waited = [], -1.0, 0
    with reproducibly(seed):
        model, optimiser, step = _start(build, windows, labels, classes, learning_rate)
        for _ in count():
            model.train()
            for rows in torch.randint(len(labels), (steps_a_check, BATCH)):
                step(rows)
            f1 = f1_score(truth, _answers(model, held), average="macro")
            checks.append((f1, _answers(model, test).astype(np.int16)))
            best, waited = (f1, 0) if f1 > best + GAIN else (best, waited + 1)
            if waited == HALVE_AFTER:
                optimiser.param_groups[0]["lr"] /= 2
            if waited == STOP_AFTER:
                break
    return Curve(*map(np.array, zip(*checks, strict=True)))
