"""The database's tables. Any change here needs a migration. Times are Unix seconds."""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData()
Row = sa.Row[*tuple[Any, ...]]


def _column(name: str, kind: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, **{"nullable": False, **options})


def _person(**options: Any) -> sa.Column[str]:
    return sa.Column("person", sa.ForeignKey("people.id", ondelete="CASCADE"), nullable=False, **options)


def _bundle() -> list[sa.Column[Any]]:
    files = [_column(name, sa.LargeBinary) for name in ("manifest", "onnx", "tflite")]
    return [_column("checksum", sa.Text), _column("activities", sa.JSON), *files]


settings = sa.Table(
    "settings", metadata, _column("name", sa.Text, primary_key=True), _column("value", sa.Text)
)

starts = sa.Table(
    "starts",
    metadata,
    _column("id", sa.Text, primary_key=True),
    _column("trained", sa.Text),
    _column("descriptor_id", sa.Text),
    _column("streams", sa.Integer),
    _column("free_views", sa.JSON),
    *_bundle(),
    _column("learner", sa.LargeBinary),
)
"""Each trained model that was served, and the folded one. `trained` is the id of the one it came from."""

people = sa.Table(
    "people",
    metadata,
    _column("id", sa.Text, primary_key=True),
    _column("subject", sa.Text, unique=True),
    _column("last_position", sa.Integer, default=0),
    _column("folded", sa.Boolean, default=False),
)

devices = sa.Table(
    "devices",
    metadata,
    _column("id", sa.Text, primary_key=True),
    _person(index=True),
    _column("token_sha256", sa.Text, unique=True),
    _column("created", sa.Double),
    _column("revoked", sa.Boolean, default=False),
)

changes = sa.Table(
    "changes",
    metadata,
    _person(primary_key=True),
    _column("id", sa.Text, primary_key=True),
    _column("position", sa.Integer),
    _column("kind", sa.Text),
    _column("state", sa.Text, index=True),
    _column("created", sa.Double),
    _column("attempts", sa.Integer, default=0),
    _column("forced", sa.Boolean, default=False),
    _column("digest", sa.Text, nullable=True),
    _column("request", sa.JSON),
    _column("result", sa.JSON, default={}),
    _column("body", sa.LargeBinary, nullable=True),
    sa.UniqueConstraint("person", "position"),
)
"""A person's changes apply in order of `position`. `body` is a stage that is yet to be learned."""

versions = sa.Table(
    "versions",
    metadata,
    _person(primary_key=True),
    _column("version", sa.Integer, primary_key=True),
    sa.Column("trained", sa.ForeignKey("starts.id"), nullable=False),
    _column("cause", sa.Text),
    _column("created", sa.Double),
    _column("stages", sa.Integer),
    _column("activities", sa.JSON),
    _column("learner", sa.LargeBinary),
)

bundles = sa.Table("bundles", metadata, _person(primary_key=True), _column("version", sa.Integer), *_bundle())
"""The export of each person's newest version."""

workers = sa.Table("workers", metadata, _column("id", sa.Text, primary_key=True), _column("seen", sa.Double))
