"""Reading what has been published: the models that people start from, their versions and their bundles."""

import io
import zipfile
from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from edge_mtmvis.bundle.storage import MANIFEST, file_name
from edge_mtmvis.choices import Format, Precision
from edge_mtmvis.errors import InputError
from edge_mtmvis.server.database import as_date, setting
from edge_mtmvis.server.tables import Row, manifests, model_files, settings, starts, versions
from edge_mtmvis.wire.messages import Version, entity_tag
from edge_mtmvis.wire.stage import Described

SERVED = "model"
"""The setting that holds the id of the trained model that newcomers get."""
IS_FOLD = starts.c.id != starts.c.trained
DESCRIBED = starts.c[Described._fields]
_SERVED_ID = sa.select(settings.c.value).where(settings.c.name == SERVED).scalar_subquery()
_BEST_FIRST = (starts.c.trained != _SERVED_ID, ~IS_FOLD, starts.c.created.desc())
"""The served model before earlier ones, and its newest fold before itself."""
_FOR_NEWCOMERS = sa.select(starts.c.id).order_by(*_BEST_FIRST).limit(1).scalar_subquery()
_PERSON = sa.bindparam("whose", type_=sa.Text)
_THEIR_BUNDLE = (manifests.c.precision == sa.bindparam("wanted")) & (
    (manifests.c.person == _PERSON)
    | ((manifests.c.start == _FOR_NEWCOMERS) & ~sa.exists().where(versions.c.person == _PERSON))
)
_STATE = sa.select(manifests.c.checksum, manifests.c.problem).where(_THEIR_BUNDLE)
_FILES = (
    sa.select(
        manifests.c.checksum, manifests.c.content.label("manifest"), *model_files.c["format", "content"]
    )
    .join(model_files)
    .where(_THEIR_BUNDLE, model_files.c.format.in_(sa.bindparam("formats", expanding=True)))
    .order_by(model_files.c.format)
)


@dataclass(frozen=True)
class Archive:
    """`content` is a zip, or None if the device has this bundle."""

    tag: str
    content: bytes | None


def start(connection: sa.Connection, *names: str, descriptor_id: str | None = None) -> Row:
    """Those columns of the model for newcomers, or of the last one that took those descriptors."""
    chosen = sa.select(starts.c.id).order_by(*_BEST_FIRST).limit(1)
    if descriptor_id:
        chosen = chosen.where(starts.c.descriptor_id == descriptor_id)
    query = sa.select(*starts.c[names]).where(starts.c.id == chosen.scalar_subquery())
    row = connection.execute(query).first()
    if row is None:
        raise InputError("The database holds no model yet. `edge-mtmvis serve MODEL` puts one there.")
    return row


def newest(connection: sa.Connection, person: str, *names: str) -> Row | None:
    """Those columns of the person's current version. A newcomer has none."""
    query = sa.select(*versions.c[names]).where(versions.c.person == person)
    return connection.execute(query.order_by(versions.c.version.desc()).limit(1)).first()


def bundle_state(connection: sa.Connection, person: str, precision: Precision) -> Row | None:
    """The `checksum` and `problem` of the person's bundle, or None if nobody has asked for that precision."""
    return connection.execute(_STATE, {"whose": person, "wanted": precision}).first()


def archive(
    connection: sa.Connection, person: str, formats: Collection[Format], precision: Precision, has: str = ""
) -> Archive | None:
    """The person's bundle, or None if it is yet to be exported. `has` holds the tags that the device has."""
    state = bundle_state(connection, person, precision) if has else None
    if state and state.checksum and entity_tag(state.checksum, formats) in has:
        return Archive(entity_tag(state.checksum, formats), None)
    # One statement reads the manifest and the files, so they are of one version.
    files = connection.execute(_FILES, {"whose": person, "wanted": precision, "formats": list(formats)}).all()
    if not files:
        return None
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as zipped:  # Weights do not compress.
        zipped.writestr(zipfile.ZipInfo(MANIFEST), files[0].manifest)
        for file in files:
            zipped.writestr(zipfile.ZipInfo(file_name(file.format)), file.content)
    return Archive(entity_tag(files[0].checksum, formats), buffer.getvalue())


def kept_versions(connection: sa.Connection, person: str) -> list[Version]:
    served = setting(connection, SERVED)
    query = sa.select(
        *versions.c["version", "cause", "created", "stages", "activities", "trained", "expires"]
    )
    rows = connection.execute(query.where(versions.c.person == person).order_by(versions.c.version.desc()))
    return [
        Version(
            row.version,
            row.cause,
            as_date(row.created),
            row.stages,
            row.activities,
            earlier_model=row.trained != served,
            expires=as_date(row.expires) if row.expires else None,
        )
        for row in rows
    ]
