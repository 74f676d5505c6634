"""Reading what has been published: the model for newcomers, and each person's versions and bundle."""

import io
import zipfile
from collections.abc import Collection

import sqlalchemy as sa

from edge_mtmvis.bundle.storage import MANIFEST, file_name
from edge_mtmvis.choices import Format
from edge_mtmvis.errors import InputError
from edge_mtmvis.server.devices import as_date
from edge_mtmvis.server.tables import Row, bundles, settings, starts, versions
from edge_mtmvis.wire.messages import Version, entity_tag

FOLDED = "folded"
"""The folded model's id in `starts`."""
SERVED = "model"
"""The setting that holds the id of the trained model that is being served."""
KEPT_VERSIONS = 5


def start(connection: sa.Connection, *names: str) -> Row:
    """Those columns of the model for newcomers: the folded one if there is one, or else the trained one."""
    served = sa.select(settings.c.value).where(settings.c.name == SERVED).scalar_subquery()
    chosen = sa.select(starts.c.id).where(starts.c.trained == served).order_by(starts.c.id != FOLDED).limit(1)
    row = connection.execute(
        sa.select(*starts.c[names]).where(starts.c.id == chosen.scalar_subquery())
    ).first()
    if row is None:
        raise InputError("The database holds no model yet. `edge-mtmvis serve MODEL` puts one there.")
    return row


def current(connection: sa.Connection, person: str, *names: str) -> Row:
    """Those columns of the person's bundle. One statement reads them, so they are of one version."""
    own = connection.execute(sa.select(*bundles.c[names]).where(bundles.c.person == person)).first()
    return own or start(connection, *names)


def archive(connection: sa.Connection, person: str, formats: Collection[Format]) -> tuple[str, bytes]:
    """The tag of the person's bundle, and the bundle as a zip. Weights do not compress."""
    checksum, *contents = current(connection, person, "checksum", "manifest", *formats)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as zipped:
        for name, content in zip((MANIFEST, *map(file_name, formats)), contents, strict=True):
            zipped.writestr(zipfile.ZipInfo(name), content)
    return entity_tag(checksum, formats), buffer.getvalue()


def kept_versions(connection: sa.Connection, person: str) -> list[Version]:
    query = sa.select(*versions.c["version", "cause", "created", "stages", "activities"])
    rows = connection.execute(query.where(versions.c.person == person).order_by(versions.c.version.desc()))
    return [Version(v.version, v.cause, as_date(v.created), v.stages, v.activities) for v in rows]
