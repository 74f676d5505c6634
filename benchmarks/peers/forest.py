"""A random forest on the statistical and spectral features that are customary in the field."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

BANDS = 6


def of_windows(windows):
    x = np.concatenate([windows, np.linalg.norm(windows, axis=2, keepdims=True)], axis=2)
    mean, spread = x.mean(-1, keepdims=True), x.std(-1, keepdims=True)
    z = (x - mean) / (spread + 1e-6)
    power = np.abs(np.fft.rfft(z)[..., 1:]) ** 2 + 1e-9
    power /= power.sum(-1, keepdims=True)
    scalars = [
        (z**2 * z).mean(-1),
        np.square(z**2).mean(-1),
        np.abs(np.diff(x)).mean(-1),
        (z * np.roll(z, 1, axis=2)).mean(-1),
        power.argmax(-1),
        -(power * np.log(power)).sum(-1),
        *np.percentile(x, [0, 25, 50, 75, 100], axis=-1),
    ]
    edges = np.unique(np.geomspace(1, power.shape[-1], BANDS, endpoint=False).astype(int)) - 1
    parts = [mean, spread, np.stack(scalars, axis=-1), np.add.reduceat(power, edges, axis=-1)]
    return np.concatenate(parts, axis=-1).reshape(len(x), -1).astype(np.float32)


def features(dataset):
    return np.concatenate([of_windows(batch.windows()) for batch in dataset.batches(64)])


def forest(seed):
    return RandomForestClassifier(100, random_state=seed)
