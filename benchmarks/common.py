"""What the benchmarks share: their options, the data sets, and models kept between runs."""

import argparse
import json
import pickle
from pathlib import Path

import duckdb
import numpy as np

from edge_mtmvis.evaluation.splits import by_people
from edge_mtmvis.recordings.loading import load_dataset
from edge_mtmvis.training.examples import describe
from edge_mtmvis.training.fit import fit

LEARNING_SETS = ["dsads", "wisdm", "classyglass", "realworld"]
QUARTERS = 4
UNTUNED_FOLDS = (0, 2, 3)
"""The constants of lessons and refusals were chosen on the people of the other one."""


def parser(description, sets, seeds=3):
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--data", type=Path, required=True, help="a folder with a folder for each set")
    options.add_argument("--sets", nargs="+", default=sets)
    options.add_argument("--seeds", type=int, default=seeds)
    options.add_argument(
        "--cache", type=Path, help="keep trained models here; empty it when the code changes"
    )
    return options


def data_sets(options):
    for name in options.sets:
        yield name, load_dataset(options.data / name)


def whole_set(options, name):
    """With its unlabelled windows, as `train` takes it."""
    return load_dataset(options.data / name, keep_unlabelled=True)


def quarter_of(dataset):
    """Each window's quarter of its recording."""
    last = np.zeros(dataset.recording.max() + 1, int)
    np.maximum.at(last, dataset.recording, dataset.index)
    return dataset.index * QUARTERS // (last[dataset.recording] + 1)


def trained(options, name, dataset, seed, **settings):
    """`fit`, or its earlier result. `name` must say what is particular about the data and the settings."""
    if options.cache is None:
        return fit(dataset, seed=seed, **settings)
    path = options.cache / f"{name}-seed{seed}.pickle"
    if not path.exists():
        options.cache.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(fit(dataset, seed=seed, **settings)))
    return pickle.loads(path.read_bytes())


def fold_models(options, name, dataset, seed, without=(), folds=range(4), **settings):
    """Each fold's model, trained without the activities in `without`, and the fold's test windows."""
    for fold, (training, test) in enumerate(by_people(dataset)):
        if fold not in folds:
            continue
        training = training.select(~np.isin(training.label, without))
        learner = trained(options, f"{name}-fold{fold}", training, seed, **settings)
        yield learner, test.with_streams(learner.network.layout.streams)


def general_probabilities(learner, dataset):
    """The general task's answers, with a column for each of the dataset's labels."""
    return learner.probabilities_of(describe(dataset, learner.network.features).as_general(), dataset.labels)


def write_table(dataset, path):
    """The windows as a wide Parquet table: one recording, with their runs end to end."""
    layout, parts = dataset.layout, []
    names = [f"{stream.view}_{stream.sensor}_{axis}" for stream in layout.streams for axis in "xyz"]
    for run in dataset.runs():
        windows = dataset.select(run).windows().reshape(len(run), len(names), -1)
        values = np.hstack([*windows[:-1, :, : layout.hop_samples], windows[-1]])
        ticks = np.arange(values.shape[1])
        label = dataset.label[run][np.minimum(ticks // layout.hop_samples, len(run) - 1)]
        parts.append((np.array(dataset.labels)[label], *values))
    columns = zip(["label", *names], zip(*parts, strict=True), strict=True)
    table = {name: np.concatenate(column) for name, column in columns}
    table["time_s"] = np.arange(len(table["label"])) / layout.rate_hz
    with duckdb.connect() as database:
        database.register("readings", table)
        database.table("readings").write_parquet(str(path))
    return path


def report(**row):
    """Print one result as a line of JSON. A list of numbers, one for each seed, also gets its mean."""
    for key, value in list(row.items()):
        if isinstance(value, list):
            row[key] = {"mean": round(float(np.mean(value)), 2), "each": np.round(value, 2).tolist()}
    print(json.dumps(row), flush=True)
