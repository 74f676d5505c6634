"""The fixed descriptors of a window. They have no learned weights, so they never go stale.

Memories and queued stages hold their values, so a released definition never changes. Add another.
"""

from edge_mtmvis.errors import InputError
from edge_mtmvis.networks.descriptors.base import Descriptors
from edge_mtmvis.networks.descriptors.first import FirstDescriptors
from edge_mtmvis.networks.descriptors.second import SecondDescriptors
from edge_mtmvis.signals.layout import Layout

DEFINITIONS: dict[int, type[Descriptors]] = {
    each.definition: each for each in (FirstDescriptors, SecondDescriptors)
}


def descriptors_of(definition: int, layout: Layout) -> Descriptors:
    if definition not in DEFINITIONS:
        raise InputError(f"Descriptors of definition {definition} need a newer edge-mtmvis. Upgrade it.")
    return DEFINITIONS[definition](layout)
