"""The whole product on real recordings, through the public verbs."""

import tempfile
from dataclasses import dataclass
from importlib.resources import as_file, files
from pathlib import Path

import duckdb

from edge_mtmvis.client.sync import UploadReport, pull, upload
from edge_mtmvis.disk.atomic import replacing
from edge_mtmvis.errors import InputError
from edge_mtmvis.evaluation.metrics import percent
from edge_mtmvis.exporting.export import ExportReport, export
from edge_mtmvis.names import UNKNOWN
from edge_mtmvis.profiling.profile import Profile, profile
from edge_mtmvis.progress import Progress, silent
from edge_mtmvis.runtime.recognizer import Recognizer
from edge_mtmvis.runtime.table import save_csv
from edge_mtmvis.server.devices import add_device
from edge_mtmvis.server.serve import serve
from edge_mtmvis.training.index import INDEX
from edge_mtmvis.training.model import Destination, Model
from edge_mtmvis.training.train import TrainReport, train

NEWCOMER = "p10"
NEW_ACTIVITY = "upright_row"
_FIRST_HALF = "time_ms < max(time_ms) OVER (PARTITION BY subject, recording) / 2"
_PARTS = {
    "newcomer-stage": f"subject = '{NEWCOMER}' AND first_half",
    "others": f"subject != '{NEWCOMER}' AND label != '{NEW_ACTIVITY}'",
    "newcomer-later": f"subject = '{NEWCOMER}' AND NOT first_half",
}


@dataclass(frozen=True)
class Result:
    """Percentages of the newcomer's later windows."""

    known_right: float
    new_right: float
    new_unknown: float


@dataclass(frozen=True)
class DemoReport:
    bundle: str
    personal_bundle: str
    test_data: str
    new_activity: str
    training: TrainReport
    export: ExportReport
    upload: UploadReport
    before: Result
    after: Result
    profile: Profile


def _split_recordings(out: Path) -> list[Path]:
    out.mkdir(parents=True, exist_ok=True)
    paths = [out / f"{name}.parquet" for name in _PARTS]
    with as_file(files(__package__) / "shoulder.parquet") as source, duckdb.connect() as database:
        rows = database.read_parquet(str(source)).select(f"*, {_FIRST_HALF} AS first_half")
        for path, condition in zip(paths, _PARTS.values(), strict=True):
            part = rows.filter(condition).select("* EXCLUDE (first_half)")
            with replacing(path) as draft:
                part.order("subject, recording, time_ms").write_parquet(str(draft))
    return paths


def _score(bundle: Path, data: Path, out: Path) -> Result:
    predictions = Recognizer.load(bundle).predict(data)
    save_csv(predictions, out)
    new = [p for p in predictions if p.true_label == NEW_ACTIVITY]
    known = [p for p in predictions if p.true_label != NEW_ACTIVITY]
    return Result(
        percent([p.label == p.true_label for p in known]),
        percent([p.label == NEW_ACTIVITY for p in new]),
        percent([p.label == UNKNOWN for p in new]),
    )


def _check_destination(out: Path) -> None:
    """A project's own `model` or `bundle` is not the demo's to replace."""
    tables = [f"data/{name}.parquet" for name in _PARTS]
    if (out / tables[0]).exists():  # The first file that a demo writes.
        return
    for name in (*tables, "model", "bundle", "newcomer-bundle", "before.csv", "after.csv"):
        if (out / name).exists():
            raise InputError(f"{out / name} is not from an earlier demo. Choose another --out.")


def run_demo(out: Path, progress: Progress = silent) -> DemoReport:
    _check_destination(out)
    model, bundle, personal = out / "model", out / "bundle", out / "newcomer-bundle"
    # An earlier demo's model may be replaced, but not one that has learned anything else.
    rerun = (model / INDEX).exists() and Model(model).people == [NEWCOMER]
    Destination(model, force=rerun)
    stage, others, later = _split_recordings(out / "data")
    training = train(others, model, force=rerun, progress=progress)
    exported = export(model, bundle, data=later)
    before = _score(bundle, later, out / "before.csv")
    with tempfile.TemporaryDirectory() as scratch, progress("Fine-tuning", None):
        database = f"sqlite:///{scratch}/demo.db"
        with serve(model, port=0, database=database) as address:
            token = add_device(NEWCOMER, database=database).token
            uploaded = upload(bundle, stage, server=address.url, token=token, wait=True, outbox=scratch)
            pull(personal, server=address.url, token=token)
    after = _score(personal, later, out / "after.csv")
    paths = str(bundle), str(personal), str(later)
    timed = profile(bundle, paced_windows=0)
    assert isinstance(timed, Profile)
    return DemoReport(*paths, NEW_ACTIVITY, training, exported, uploaded, before, after, timed)
