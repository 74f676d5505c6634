"""The kinds of network. No other module knows one by its name.

A trainer is imported only when it is asked for, so this needs no torch. Another package adds a kind with an
entry point in the group `edge_mtmvis.networks`, which names a `Kind`.
"""

import pkgutil
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from edge_mtmvis.errors import InputError

if TYPE_CHECKING:
    from edge_mtmvis.training.contract import Trainer

Ability = Literal["learn_stages", "serve", "teach"]
DEFAULT_NETWORK = "compact"
_ENTRY_POINTS = "edge_mtmvis.networks"
_CANNOT: dict[Ability, str] = {
    "learn_stages": "learns no stages",
    "serve": "the fine-tuner cannot serve",
    "teach": "cannot be taught on a device",
}


@dataclass(frozen=True)
class Kind:
    """`trainer_path` is `module:name` of the kind's `Trainer`."""

    name: str
    abilities: tuple[Ability, ...]
    trainer_path: str

    @property
    def trainer(self) -> "Trainer":
        found: Trainer = pkgutil.resolve_name(self.trainer_path)
        return found


_KINDS = (
    Kind("compact", ("learn_stages", "serve", "teach"), "edge_mtmvis.training.kinds.mtmvis:COMPACT"),
    Kind("paper", ("learn_stages",), "edge_mtmvis.training.kinds.mtmvis:PAPER"),
    Kind("aroma", (), "edge_mtmvis.training.kinds.aroma:AROMA"),
    Kind("fcm-pnn", ("learn_stages", "teach"), "edge_mtmvis.training.kinds.pnn:FCM_PNN"),
)
BUILT_IN = {kind.name: kind for kind in _KINDS}


def find_kind(name: str) -> Kind:
    if name in BUILT_IN:
        return BUILT_IN[name]
    from importlib.metadata import entry_points

    added = entry_points(group=_ENTRY_POINTS)
    if name not in added.names:
        raise InputError(f"The networks are {', '.join([*BUILT_IN, *added.names])}; got {name!r}.")
    kind: Kind = added[name].load()
    return kind


def unable(what: object, network: str, ability: Ability) -> InputError:
    """The error for a model or a bundle, `what`, whose network lacks an ability."""
    able = " and ".join(f"`{kind.name}`" for kind in _KINDS if ability in kind.abilities)
    return InputError(f"{what} is `{network}`, which {_CANNOT[ability]}. That is for {able}.")
