"""Working out what each kind of change does to a person's model. Nothing here writes to the database."""

from dataclasses import dataclass, field, replace
from typing import Any

import sqlalchemy as sa

from edge_mtmvis.names import folded
from edge_mtmvis.server import lessons
from edge_mtmvis.server.intake import other_descriptors
from edge_mtmvis.server.publishing import Personal, as_newcomer, read_version
from edge_mtmvis.server.tables import Row, changes
from edge_mtmvis.training.checks import effect, refusal
from edge_mtmvis.training.stage import without
from edge_mtmvis.wire.messages import ChangeState
from edge_mtmvis.wire.stage import Upload, described_by


@dataclass(frozen=True)
class Outcome:
    """`result` holds fields of a `Change`. `new` is the model to publish, if there is one."""

    state: ChangeState
    result: dict[str, Any] = field(default_factory=dict)
    new: Personal | None = None


def _learned_as(connection: sa.Connection, change: Row) -> int | None:
    """The version that learned these very bytes, unless something has been taken back since."""
    applied = sa.select(changes.c.kind, changes.c.result).filter_by(person=change.person, state="applied")
    same_or_taking_back = (changes.c.digest == change.digest) | (changes.c.kind != "stage")
    query = applied.where(same_or_taking_back).order_by(changes.c.position.desc()).limit(1)
    last = connection.execute(query).first()
    return last.result["version"] if last and last.kind == "stage" else None


def _stage(engine: sa.Engine, change: Row) -> Outcome:
    found = described_by(change.body)
    with engine.connect() as connection:
        if earlier := _learned_as(connection, change):
            return Outcome(
                "repeated", {"version": earlier, "reason": f"Version {earlier} learned this stage."}
            )
        if change.newest:
            own = read_version(connection, change.person, change.subject, change.newest)
        else:
            own = as_newcomer(connection, change.subject, found.descriptor_id)
    if found != own.trained.takes:
        return Outcome("refused", {"reason": other_descriptors(found, own.trained.takes)})
    upload = Upload.decode(change.body)
    names = [upload.labels[code] for code in upload.label.tolist()]
    stage = lessons.stage_for(own, upload.descriptors, upload.present, names)
    refused = refusal(own.learner, own.trained.learner, stage)
    if refused and not change.forced:
        return Outcome("refused", dict(vars(refused)))
    after = lessons.learn(own, stage)
    result = {
        "new_activities": stage.new_activities(own.learner),
        "tested": int(stage.tested.sum()),
        "accuracy_before": stage.accuracy(own.learner),
        "accuracy_after": stage.accuracy(after.learner),
        **vars(effect(stage, own.learner, after.learner, own.trained.learner, refused)),
    }
    return Outcome("applied", result, after)


def _read(engine: sa.Engine, change: Row, version: int) -> Personal:
    with engine.connect() as connection:
        return read_version(connection, change.person, change.subject, version)


def _has(own: Personal, label: str) -> bool:
    return folded(label) in map(folded, own.learner.labels)


def _succeeding(new: Personal, current: Personal) -> Personal:
    """A device that has not pulled yet must still hear of every forget."""
    return new.having(replace(new.learner, forgotten=current.learner.forgotten))


def _forget(engine: sa.Engine, change: Row) -> Outcome:
    own, label = _read(engine, change, change.newest), change.request["label"]
    if not _has(own, label):  # Only older versions or unlearned stages have it.
        return Outcome("applied", {"version": change.newest})
    return Outcome("applied", new=own.having(without(own.learner, label)))


def _rollback(engine: sa.Engine, change: Row) -> Outcome:
    earlier, current = (
        _read(engine, change, number) for number in (change.request["version"], change.newest)
    )
    return Outcome("applied", new=_succeeding(earlier, current))


def _move(engine: sa.Engine, change: Row) -> Outcome:
    """To the model for newcomers, with what the person taught and without what they forgot."""
    own, moved = _read(engine, change, change.newest), _read(engine, change, 0)
    if own.trained.id == moved.trained.id:
        return Outcome(
            "repeated", {"version": change.newest, "reason": "They have the served model already."}
        )
    memory = lessons.taught(own.learner)
    taught = sorted({key.label for key in memory.entries})
    if own.trained.takes == moved.trained.takes:
        moved = lessons.learn_memory(moved, memory, taught, own.learner.events)
        reason = "What they taught came along."
    elif taught and not change.forced:
        reason = (
            "The served model has other descriptors, so a move would lose all that this person has taught: "
            f"{', '.join(taught)}."
        )
        return Outcome("refused", {"reason": reason})
    else:
        reason = f"These must be taught again: {', '.join(taught)}." if taught else "They had taught nothing."
    for label in own.trained.learner.labels:
        if not _has(own, label) and _has(moved, label) and len(moved.learner.labels) > 1:
            moved = moved.having(without(moved.learner, label))
    if missing := [label for label in own.learner.labels if label not in taught and not _has(moved, label)]:
        reason += f" The served model lacks {', '.join(missing)}."
    reason += f" A rollback to version {change.newest} undoes the move."
    return Outcome("applied", {"reason": reason}, _succeeding(moved, own))


def work_out(engine: sa.Engine, change: Row) -> Outcome:
    """`change` is its row, with the person's `subject` and their `newest` version, which is 0 at first."""
    by_kind = {"stage": _stage, "forget": _forget, "rollback": _rollback, "move": _move}
    return by_kind[change.kind](engine, change)
