"""Bundles become rows, models state their descriptors, and what was forgotten goes."""

import secrets
import time
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"
_FORMATS = ("onnx", "tflite")
_UNDO_S = 15 * 60


def _add_columns() -> None:
    def required(table: str, name: str, kind: Any, default: Any) -> None:
        op.add_column(table, sa.Column(name, kind, nullable=False, server_default=default))

    required("starts", "created", sa.Double(), "0")
    required("starts", "definition", sa.Integer(), "1")
    required("starts", "width", sa.Integer(), "64")
    required("starts", "members", sa.JSON(), "[]")
    required("changes", "was_refused", sa.Boolean(), sa.false())
    op.add_column("changes", sa.Column("gain", sa.Double()))
    op.add_column("devices", sa.Column("seen", sa.Double()))
    op.add_column("versions", sa.Column("expires", sa.Double()))
    op.create_index("ix_versions_expires", "versions", ["expires"])


def _create_tables() -> None:
    op.create_table(
        "manifests",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("person", sa.Text(), sa.ForeignKey("people.id", ondelete="CASCADE")),
        sa.Column("start", sa.Text(), sa.ForeignKey("starts.id", ondelete="CASCADE")),
        sa.Column("precision", sa.Text(), nullable=False),
        sa.Column("checksum", sa.Text()),
        sa.Column("content", sa.LargeBinary()),
        sa.Column("problem", sa.Text()),
        sa.UniqueConstraint("person", "precision"),
        sa.UniqueConstraint("start", "precision"),
    )
    op.create_table(
        "model_files",
        sa.Column("manifest", sa.Text(), sa.ForeignKey("manifests.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("format", sa.Text(), primary_key=True),
        sa.Column("content", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "imports",
        sa.Column("name_hash", sa.Text(), primary_key=True),
        sa.Column("deleted", sa.Boolean(), nullable=False),
        sa.Column("memories", sa.JSON()),
        sa.Column("forgets", sa.Integer(), nullable=False),
    )


def _move_bundles() -> None:
    for table, key, owner in (("bundles", "person", "person"), ("starts", "id", "start")):
        op.execute(
            f'INSERT INTO manifests (id, {owner}, "precision", checksum, content) '
            f"SELECT {key}, {key}, 'fp32', checksum, manifest FROM {table}"
        )
        for kind in _FORMATS:
            op.execute(f"INSERT INTO model_files SELECT {key}, '{kind}', {kind} FROM {table}")
    op.drop_table("bundles")
    for column in ("checksum", "manifest", *_FORMATS):
        op.drop_column("starts", column)


def _fill_columns(connection: sa.Connection, tables: dict[str, sa.Table]) -> None:
    people, starts, changes = tables["people"], tables["starts"], tables["changes"]
    members = list(connection.scalars(sa.select(people.c.id).where(people.c.folded)))
    connection.execute(starts.update().where(starts.c.id == "folded").values(members=members, created=1))
    before, after = (changes.c.result[f"accuracy_{when}"].as_float() for when in ("before", "after"))
    connection.execute(changes.update().values(was_refused=changes.c.state == "refused", gain=after - before))
    connection.execute(tables["settings"].insert().values(name="salt", value=secrets.token_hex(16)))


def _erase_forgotten(connection: sa.Connection, tables: dict[str, sa.Table], forget: sa.Row[Any]) -> None:
    """Schema 1 does not say what a forget named. Any activity from before it that is gone now may be that."""
    versions, changes = tables["versions"], tables["changes"]
    theirs = versions.c.person == forget.person
    query = sa.select(versions.c.version, versions.c.activities).where(theirs).order_by(versions.c.version)
    kept = connection.execute(query).all()
    current = set(kept[-1].activities)
    for old in kept:
        if old.version < forget.result["version"] and not current.issuperset(old.activities):
            expiring = versions.update().where(theirs, versions.c.version == old.version)
            connection.execute(expiring.values(expires=time.time() + _UNDO_S))
    earlier = (changes.c.person == forget.person) & (changes.c.position < forget.position)
    for change in connection.execute(sa.select(*changes.c["id", "request", "result"]).where(earlier)).all():
        result = dict(change.result)
        result["new_activities"] = [name for name in result.get("new_activities", []) if name in current]
        if "reason" in result:
            result["reason"] = "The reason is no longer kept, since it may name a forgotten activity."
        values: dict[str, Any] = {"result": result}
        if not current.issuperset(change.request.get("labels", [])):
            values |= {"body": None, "request": {}}
        connection.execute(changes.update().where(earlier, changes.c.id == change.id).values(values))


def upgrade() -> None:
    _add_columns()
    _create_tables()
    _move_bundles()
    connection, metadata = op.get_bind(), sa.MetaData()
    metadata.reflect(connection, only=["people", "starts", "changes", "versions", "settings"])
    tables = dict(metadata.tables)
    _fill_columns(connection, tables)
    changes = tables["changes"]
    forgets = changes.select().where(changes.c.kind == "forget", changes.c.state == "applied")
    for forget in connection.execute(forgets).all():
        _erase_forgotten(connection, tables, forget)
