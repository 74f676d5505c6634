"""What becomes of taught activities when a folder's bundle changes.

They stay in use only for the same wearer and line of models. Otherwise `pull` sets them aside until
their owner is back, and `export` refuses, since what it writes is meant to be copied to others.
Whoever calls a function here that writes holds the folder's lock.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from edge_mtmvis.bundle.manifest import Manifest
from edge_mtmvis.bundle.taught import FILE_NAME, WEARER, Entry, Owner, TaughtFile, path_for
from edge_mtmvis.disk.atomic import write_atomically
from edge_mtmvis.disk.checksum import sha256
from edge_mtmvis.errors import BundleError, InputError

SET_ASIDE, OUTBOX = "set-aside", "outbox"
"""Folders in a bundle's folder."""
_log = logging.getLogger(__name__)


def _taught_files(folder: Path) -> dict[Path, TaughtFile]:
    """In use or set aside. A damaged one is left out here, and named when a recognizer needs it."""
    found = {}
    for path in (*sorted(folder.glob("taught-*")), *sorted(folder.glob(f"{SET_ASIDE}/taught-*"))):
        with suppress(BundleError):
            if FILE_NAME.fullmatch(path.name) and (file := TaughtFile.read(path)):
                found[path] = file
    return found


def _set_aside(path: Path, file: TaughtFile) -> None:
    place = path.parent / SET_ASIDE / f"{path.stem}-{sha256(path.read_bytes())[:12]}.json"
    place.parent.mkdir(mode=0o700, exist_ok=True)
    path.replace(place)
    if file.current:
        _log.warning("What was taught here is for another wearer or model. It is set aside in %s.", place)


def _belongs(file: TaughtFile, owner: Owner) -> bool:
    return file.owner is None or file.owner.continues_as(owner)


def _fits(path: Path, manifest: Manifest) -> bool:
    """Whether the file's descriptors can be compared with the bundle's."""
    return path.name.startswith(f"taught-{manifest.descriptor_id}")


def own_file(folder: Path, manifest: Manifest) -> TaughtFile | None:
    """The taught file of the folder's bundle. One may have been copied over another's, by hand."""
    path = path_for(folder, manifest)
    file = TaughtFile.read(path)
    if file and not _belongs(file, Owner.of(folder, manifest)):
        _log.warning("%s is for another wearer or model, so it is not used.", path)
        return None
    return file.heeding(manifest) if file else None


def save_own_file(
    folder: Path, manifest: Manifest, current: list[Entry], previous: list[Entry] | None
) -> None:
    path, owner = path_for(folder, manifest), Owner.of(folder, manifest)
    old = TaughtFile.read(path)
    if old and not _belongs(old, owner):
        _set_aside(path, old)
    descriptors = manifest.specification.descriptors
    assert descriptors, "Every kind that can be taught has descriptors."
    TaughtFile(
        descriptors=descriptors, owner=owner, heeded=manifest.marks, current=current, previous=previous
    ).write(path)


def erase(folder: Path, activity: str, owner: Owner) -> bool:
    """Take an activity out of each of the owner's files, in use or not. Returns whether any had it."""
    erased = False
    for path, file in _taught_files(folder).items():
        if _belongs(file, owner) and (smaller := file.without([activity])) != file:
            smaller.write(path)
            erased = True
    return erased


@contextmanager
def handing_over(folder: Path, old: Manifest | None, new: Manifest, person: str | None) -> Iterator[None]:
    """Surrounds the commit of `new`. A crash between any two steps shows no wearer another's lessons."""
    owner = Owner(person=person, subject=new.subject, lineage=new.lineage)
    stored = _taught_files(folder)
    beside = Owner.of(folder, old) if old else None
    files = {path: file.model_copy(update={"owner": file.owner or beside}) for path, file in stored.items()}
    strangers = [path for path, file in files.items() if not (_belongs(file, owner) and _fits(path, new))]
    if person is None:  # A general bundle is for everybody, so it takes nobody's lessons.
        for path in strangers if new.subject else files:
            _refuse_export(path, files[path])
        same_subject = new.subject and old and old.subject in (None, new.subject)
        if not same_subject and any(folder.glob(f"{OUTBOX}/*/[!.]*")):
            raise InputError(
                f"{folder / OUTBOX} holds a wearer's stages, and the new bundle is not that wearer's own. "
                "Choose another --out, or `upload` them first and delete what is left there."
            )
    for path, file in files.items():
        if file != stored[path]:
            file.write(path)
        if path in strangers and path.parent == folder and file.labels:
            _set_aside(path, file)
    yield
    if person is None:
        (folder / WEARER).unlink(missing_ok=True)
    elif Owner.of(folder, new).person != person:
        write_atomically(folder / WEARER, person.encode())
    _take_up(folder, new, owner)


def _refuse_export(path: Path, file: TaughtFile) -> None:
    if file.labels:
        raise InputError(
            f"{path} holds what a wearer taught ({', '.join(file.labels)}), and the new bundle is not that "
            "wearer's own from the same model. Choose another --out, or delete that file."
        )


def _take_up(folder: Path, manifest: Manifest, owner: Owner) -> None:
    """Bring the owner's files up to date with the new bundle, and back into use if they fit it."""
    in_use = path_for(folder, manifest)
    for path, file in _taught_files(folder).items():
        if not _belongs(file, owner):
            continue
        revised = file.heeding(manifest).model_copy(update={"owner": owner})
        if revised != file:
            revised.write(path)
        if revised.labels and _fits(path, manifest) and not in_use.exists():
            path.replace(in_use)
    with suppress(OSError):  # It is not there, or not empty.
        (folder / SET_ASIDE).rmdir()
