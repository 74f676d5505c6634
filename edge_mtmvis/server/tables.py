"""The database's tables. Any change here needs a migration. Times are Unix seconds."""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData()
Row = sa.Row[*tuple[Any, ...]]


def _column(name: str, kind: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, **{"nullable": False, **options})


def _part_of(name: str, target: str, **options: Any) -> sa.Column[str]:
    """The row is deleted with the one that this column points to."""
    return _column(name, sa.ForeignKey(target, ondelete="CASCADE"), **options)


settings = sa.Table(
    "settings", metadata, _column("name", sa.Text, primary_key=True), _column("value", sa.Text)
)

starts = sa.Table(
    "starts",
    metadata,
    _column("id", sa.Text, primary_key=True),
    _column("trained", sa.Text),
    _column("created", sa.Double),
    _column("descriptor_id", sa.Text),
    _column("definition", sa.Integer),
    _column("streams", sa.Integer),
    _column("width", sa.Integer),
    _column("free_views", sa.JSON),
    _column("activities", sa.JSON),
    _column("members", sa.JSON, default=[]),
    _column("learner", sa.LargeBinary),
)
"""The models that people start from: each trained one that was served, and folds.

`trained` is the id of the trained model: the row's own, unless it is a fold. A fold learned from `members`.
"""

people = sa.Table(
    "people",
    metadata,
    _column("id", sa.Text, primary_key=True),
    _column("subject", sa.Text, unique=True),
    _column("last_position", sa.Integer, default=0),
    _column("folded", sa.Boolean, default=False),
)
"""The `folded` people are those from whom the newest fold is made again, when it has to be."""

devices = sa.Table(
    "devices",
    metadata,
    _column("id", sa.Text, primary_key=True),
    _part_of("person", "people.id", index=True),
    _column("token_sha256", sa.Text, unique=True),
    _column("created", sa.Double),
    _column("revoked", sa.Boolean, default=False),
    _column("seen", sa.Double, nullable=True),
)

changes = sa.Table(
    "changes",
    metadata,
    _part_of("person", "people.id", primary_key=True),
    _column("id", sa.Text, primary_key=True),
    _column("position", sa.Integer),
    _column("kind", sa.Text),
    _column("state", sa.Text, index=True),
    _column("created", sa.Double),
    _column("attempts", sa.Integer, default=0),
    _column("forced", sa.Boolean, default=False),
    _column("was_refused", sa.Boolean, default=False),
    _column("gain", sa.Double, nullable=True),
    _column("digest", sa.Text, nullable=True),
    _column("request", sa.JSON),
    _column("result", sa.JSON, default={}),
    _column("body", sa.LargeBinary, nullable=True),
    sa.UniqueConstraint("person", "position"),
)
"""A person's changes apply in order of `position`. `body` is a stage that is yet to be learned.

`attempts` counts the workers that took it up, and `gain` the points of accuracy that it brought.
"""

versions = sa.Table(
    "versions",
    metadata,
    _part_of("person", "people.id", primary_key=True),
    _column("version", sa.Integer, primary_key=True),
    _column("trained", sa.ForeignKey("starts.id")),
    _column("cause", sa.Text),
    _column("created", sa.Double),
    _column("expires", sa.Double, nullable=True, index=True),
    _column("stages", sa.Integer),
    _column("activities", sa.JSON),
    _column("learner", sa.LargeBinary),
)
"""A version `expires` if it holds an activity that has since been forgotten."""

manifests = sa.Table(
    "manifests",
    metadata,
    _column("id", sa.Text, primary_key=True),
    _part_of("person", "people.id", nullable=True),
    _part_of("start", "starts.id", nullable=True),
    _column("precision", sa.Text),
    _column("checksum", sa.Text, nullable=True),
    _column("content", sa.LargeBinary, nullable=True),
    _column("problem", sa.Text, nullable=True),
    sa.UniqueConstraint("person", "precision"),
    sa.UniqueConstraint("start", "precision"),
)
"""A bundle of a `person`'s newest version, or of a `start`.

With no `content`, a device has asked for that precision: a worker will export it, or state the `problem`.
"""

model_files = sa.Table(
    "model_files",
    metadata,
    _part_of("manifest", "manifests.id", primary_key=True),
    _column("format", sa.Text, primary_key=True),
    _column("content", sa.LargeBinary),
)

imports = sa.Table(
    "imports",
    metadata,
    _column("name_hash", sa.Text, primary_key=True),
    _column("deleted", sa.Boolean, default=False),
    _column("memories", sa.JSON, nullable=True),
    _column("forgets", sa.Integer, default=0),
)
"""What has been taken from model folders under a name. It outlives the person, so that none brings them back.

`memories` are the checksums of their memory's entries, and `forgets` counts the activities forgotten there.
"""

workers = sa.Table("workers", metadata, _column("id", sa.Text, primary_key=True), _column("seen", sa.Double))
