"""The verbs `upload` and `pull`."""

import math
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge_mtmvis.bundle.handover import OUTBOX
from edge_mtmvis.bundle.manifest import checked_formats
from edge_mtmvis.bundle.storage import FORMATS, MANIFEST, Bundle, check_destination
from edge_mtmvis.bundle.taught import Owner
from edge_mtmvis.choices import Format, Precision
from edge_mtmvis.client.connection import DEFAULT_WAIT_S, Client
from edge_mtmvis.client.forgetting import drop_forgotten
from edge_mtmvis.client.outbox import Outbox
from edge_mtmvis.disk.atomic import Folder
from edge_mtmvis.disk.commit import edition
from edge_mtmvis.disk.lock import lock
from edge_mtmvis.errors import BundleError, InputError, RejectedError, ServerAwayError, StageRefusedError
from edge_mtmvis.recordings.loading import cut_stage, of_one_person, read_all
from edge_mtmvis.recordings.sources import Data
from edge_mtmvis.registry import unable
from edge_mtmvis.runtime.classifier import Classifier
from edge_mtmvis.runtime.engines import runnable
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.signals.track import Repairs
from edge_mtmvis.signals.units import Units
from edge_mtmvis.wire.messages import Change
from edge_mtmvis.wire.stage import Upload, windows_that_fit


@dataclass(frozen=True)
class UploadReport:
    """`stages` are all that were in the outbox, oldest first."""

    stages: list[Change]
    repairs: Repairs


@dataclass(frozen=True)
class PullReport:
    """`waiting` counts the stages in the bundle's outbox, which the server has not seen.

    `set_aside` counts those there that it did not take. It took the `unlearned` ones, and then refused them
    or failed: a device that does not wait for its uploads hears of that here.
    """

    bundle: str
    changed: bool
    version: int | None
    activities: list[str]
    waiting: int
    set_aside: int
    unlearned: list[Change]


def stages_of(classifier: Classifier, dataset: Dataset) -> Iterator[Upload]:
    """Labelled windows as one stage or, past the limit, as several that each sample all of them."""
    spec, descriptor_id = classifier.manifest.specification.descriptors, classifier.manifest.descriptor_id
    assert spec and descriptor_id, "Every kind that can be served has descriptors."
    parts = math.ceil(len(dataset) / windows_that_fit(len(dataset.layout.streams), spec.width))
    for first in range(parts):
        part = dataset.select(slice(first, None, parts)).compacted()
        described = [classifier.describe(batch.windows(), batch.present) for batch in part.batches()]
        descriptors = np.concatenate(described)
        yield Upload(descriptor_id, spec.definition, part.labels, part.label, part.present, descriptors)


def check_outcome(change: Change) -> Change:
    """Raise unless the change has been carried out."""
    if change.state == "refused" and change.kind == "move":
        raise StageRefusedError(f"{change.reason} Nothing changed. To move all the same, pass --force.")
    if change.state == "refused":
        raise StageRefusedError(
            f"The stage was refused: {change.reason} Nothing changed. "
            f"If it is right, pass --force, or run: edge-mtmvis remote force {change.id}",
            change.takes_over,
        )
    if change.state == "failed":
        raise InputError(f"The {change.kind} failed: {change.reason}")
    if change.state == "waiting":
        raise ServerAwayError(f"{change.reason} The stage waits on disk; `upload` sends it.")
    if change.state == "queued":
        raise ServerAwayError(
            f"The {change.kind} {change.id} is still in the server's queue, and is safe there."
        )
    return change


def upload(
    bundle: Folder,
    data: Data | None = None,
    *,
    server: str,
    token: str | None = None,
    fingerprint: str | None = None,
    subject: str | None = None,
    wait: bool = False,
    force: bool = False,
    retry: bool = False,
    outbox: Folder | None = None,
    units: Units | None = None,
) -> UploadReport:
    """Put DATA's labelled windows in the outbox as descriptors, and send all that waits there.

    With `wait`, this returns when every stage has been learned, and raises if one has not.
    With `retry`, the stages that the server did not take before are sent too.
    """
    client, repairs = Client(server, token, fingerprint), Repairs()
    loaded = Bundle.read(bundle)
    box = Outbox(Path(outbox or Path(bundle, OUTBOX)), client)
    if data is not None:
        if not loaded.manifest.specification.can("serve"):
            raise unable(bundle, loaded.manifest.network, "serve")
        recordings = of_one_person(read_all(data, units), subject)
        manifest = loaded.manifest
        events = manifest.event_labels if manifest.has_background else None
        dataset = cut_stage(recordings, manifest.layout, manifest.labels, events)
        repairs = dataset.repairs
        for body in [stage.encode() for stage in stages_of(Classifier(loaded, None, 1), dataset)]:
            box.add(body, force)
    if retry:
        box.retry()
    changes = box.send()
    if wait:
        changes = [client.change(c.id, DEFAULT_WAIT_S) if c.state == "queued" else c for c in changes]
    for change in changes:
        if wait or change.state in ("refused", "failed"):
            check_outcome(change)
    return UploadReport(changes, repairs)


def pull(
    out: Folder,
    *,
    server: str,
    token: str | None = None,
    fingerprint: str | None = None,
    formats: Collection[Format] | None = None,
    precision: Precision | None = None,
) -> PullReport:
    """Bring the folder `out` up to the person's current bundle, once that has passed its self-check.

    By default it keeps the formats that `out` has, or takes both. It keeps the precision of the last pull.
    """
    client, folder = Client(server, token, fingerprint), Path(out)
    outbox = Outbox(folder / OUTBOX, client)
    check_destination(folder)
    while True:
        before, have = edition(folder / MANIFEST), _bundle_if_whole(folder)
        wanted = checked_formats((have.files if have else FORMATS) if formats is None else formats)
        new = client.download(wanted, have, precision or _last_pulled_precision(have))
        if new:
            for kind in runnable(new.files):
                Classifier(new, kind, 1)
        current = new or have or Bundle.read(folder)
        folder.mkdir(parents=True, exist_ok=True)
        with lock(folder):
            # If another writer came first, its version may be the later one, so ask again.
            if edition(folder / MANIFEST) == before:
                if have and Owner.of(folder, have.manifest).person in (None, client.person):
                    drop_forgotten(outbox.folder, have.manifest, current.manifest)
                current.write(folder, client.person)  # Even the same bundle may have a new wearer.
                break
    manifest = current.manifest
    unsent = len(outbox.waiting()), len(outbox.set_aside())
    return PullReport(
        os.fspath(out), new is not None, manifest.version, manifest.labels, *unsent, _unlearned(client)
    )


def _unlearned(client: Client) -> list[Change]:
    try:
        return client.unlearned()
    except (RejectedError, ServerAwayError):  # The pull itself is done, and the next one asks again.
        return []


def _last_pulled_precision(have: Bundle | None) -> Precision:
    return have.manifest.precision if have and have.manifest.version is not None else "fp32"


def _bundle_if_whole(folder: Path) -> Bundle | None:
    """A damaged bundle is replaced like a missing one."""
    try:
        return Bundle.read(folder)
    except BundleError:
        return None
