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


class Curve(NamedTuple):
    """For each check: the CPU seconds spent on steps so far, the validation F1, and the test answers."""

    seconds: np.ndarray
    validation: np.ndarray
    answers: np.ndarray


@torch.no_grad()
def _answers(model, windows):
    model.eval()
    return torch.cat([model(batch).argmax(1) for batch in windows.split(BATCH)]).numpy()


def train_peer(
    build, training, validation, test, classes, seed, learning_rate=3e-3, steps_a_check=STEPS_A_CHECK
):
    """`training` and `validation` are pairs of windows and labels; `test` is windows, and steers nothing."""
    windows, labels = map(torch.as_tensor, training)
    mean, spread = windows.mean((0, 3), keepdim=True), windows.std((0, 3), keepdim=True) + 1e-6
    windows, test = (windows - mean) / spread, (torch.as_tensor(test) - mean) / spread
    every = 1 + len(validation[1]) // _VALIDATED
    held, truth = (torch.as_tensor(validation[0][::every]) - mean) / spread, validation[1][::every]
    checks, seconds, best, waited = [], 0.0, -1.0, 0
    with reproducibly(seed):
        model = build(3 * windows.shape[1], classes).to(memory_format=torch.channels_last)
        optimiser = torch.optim.AdamW(model.parameters(), learning_rate, fused=True)
        for _ in count():
            start = time.process_time()
            model.train()
            for rows in torch.randint(len(labels), (steps_a_check, BATCH)):
                optimiser.zero_grad()
                functional.cross_entropy(model(windows[rows]), labels[rows]).backward()
                optimiser.step()
            seconds += time.process_time() - start
            f1 = f1_score(truth, _answers(model, held), average="macro")
            checks.append((seconds, f1, _answers(model, test).astype(np.int16)))
            best, waited = (f1, 0) if f1 > best + GAIN else (best, waited + 1)
            if waited == HALVE_AFTER:
                optimiser.param_groups[0]["lr"] /= 2
            if waited == STOP_AFTER:
                break
    return Curve(*map(np.array, zip(*checks, strict=True)))
