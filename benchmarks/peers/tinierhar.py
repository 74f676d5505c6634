"""TinierHAR (arXiv 2507.07949), the fastest compact network that we know."""

import torch
from torch import nn

FILTERS = 4
UNITS = 16


class _Block(nn.Module):
    """A residual depthwise-separable convolution along time, over [N, filters, time, channels]."""

    def __init__(self, inputs, outputs, halve):
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(inputs, inputs, (5, 1), padding=(2, 0), groups=inputs),
            nn.Conv2d(inputs, outputs, 1),
            nn.BatchNorm2d(outputs),
            nn.ReLU(),
        )
        self.shortcut = nn.Sequential()
        if inputs != outputs:
            self.shortcut.extend([nn.Conv2d(inputs, outputs, 1), nn.BatchNorm2d(outputs)])
        if halve:
            self.body.append(nn.MaxPool2d((2, 1)))
            self.shortcut.append(nn.MaxPool2d((2, 1)))

    def forward(self, x):
        return self.body(x) + self.shortcut(x)


class TinierHAR(nn.Module):
    """Windows [N, streams, 3, samples] to logits [N, classes]."""

    def __init__(self, channels, classes):
        super().__init__()
        wide = 2 * FILTERS
        self.blocks = nn.Sequential(
            _Block(1, FILTERS, halve=True),
            _Block(FILTERS, wide, halve=True),
            *(_Block(wide, wide, halve=False) for _ in range(4)),
        )
        self.gru = nn.GRU(wide * channels, UNITS, batch_first=True, bidirectional=True)
        self.attention = nn.Linear(2 * UNITS, 1)
        self.output = nn.Linear(2 * UNITS, classes)

    def forward(self, windows):
        x = self.blocks(windows.flatten(1, 2).transpose(1, 2).unsqueeze(1))
        states, _ = self.gru(x.transpose(1, 2).flatten(2))
        weights = torch.softmax(self.attention(states), dim=1)
        return self.output((weights * states).sum(dim=1))
