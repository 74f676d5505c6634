"""From each stream's input to one vector for each view: the step in which the two networks differ."""

from torch import Tensor

from edge_mtmvis.networks.base import Standardiser
from edge_mtmvis.networks.descriptors.base import Descriptors
from edge_mtmvis.networks.layers import PRESENT, dots, grouped, matrices, membership, mix, zeros
from edge_mtmvis.signals.layout import Layout


class Alignment(Standardiser):
    """Standardises its input, and attends over a view's sensors."""

    membership: Tensor

    def __init__(self, layout: Layout, width: int, inputs: int, descriptors: Descriptors | None) -> None:
        super().__init__(layout, descriptors)
        self.streams, self.views = len(layout.streams), max(layout.network_views) + 1
        self.width = width
        self.register_buffer("membership", membership(layout.network_views), persistent=False)
        self.weight = matrices(self.streams, inputs, width, fan_in=inputs)
        self.sensor_query = zeros(1, width)

    def biases(self, present: Tensor) -> tuple[Tensor, Tensor]:
        """`PRESENT` for each view's streams [N, 1, views, streams], and the views [N, 1, 1, views]."""
        present = present.reshape(-1, 1, 1, self.streams)
        sensors = present * self.membership
        if self.streams == self.views:
            return sensors, present * PRESENT
        return sensors, sensors.amax(-1).reshape(-1, 1, 1, self.views)


class DescriptorAlignment(Alignment):
    """Standardised descriptors [N, streams, ...] to [N, views, 1, width]."""

    def __init__(self, layout: Layout, width: int, descriptors: Descriptors) -> None:
        super().__init__(layout, width, descriptors.spec.width, descriptors)
        self.inputs = descriptors.spec.width

    def forward(self, standard: Tensor, sensor_bias: Tensor) -> Tensor:
        hidden = grouped(standard.reshape(-1, self.streams, 1, self.inputs), self.weight).relu()
        if self.streams == self.views:
            return hidden
        hidden = hidden.reshape(-1, 1, self.streams, self.width)
        aligned = (dots(self.sensor_query, hidden).tanh() + sensor_bias).softmax(-1) @ hidden
        return aligned if self.views == 1 else aligned.reshape(-1, self.views, 1, self.width)


class SampleAlignment(Alignment):
    """Equations 2 and 3: standardised samples [N, streams, 3, samples] to [N, views, 1, width].

    Attention weighs the sensors at each moment, and then the moments. Each reading is first widened
    by one layer: taken literally, the equations would leave three numbers of a whole window.
    """

    def __init__(self, layout: Layout, width: int) -> None:
        super().__init__(layout, width, 3, None)
        self.bias = matrices(self.streams, 1, width, fan_in=4)
        self.time_query = zeros(self.views, 1, width)

    def forward(self, standard: Tensor, sensor_bias: Tensor) -> Tensor:
        hidden = (standard.permute(0, 1, 3, 2) @ self.weight + self.bias).relu()
        if self.streams != self.views:
            moments = hidden.permute(0, 2, 1, 3)
            weights = (dots(self.sensor_query, moments).tanh() + sensor_bias).softmax(-1)
            hidden = (weights @ moments).permute(0, 2, 1, 3)
        return mix(dots(self.time_query, hidden).tanh().softmax(-1), hidden)
