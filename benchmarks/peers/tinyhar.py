"""TinyHAR (Zhou et al., ISWC 2022), with the 20 filters and the strides of its published configuration."""

import torch
from torch import nn

FILTERS = 20


class TinyHAR(nn.Module):
    """Windows [N, streams, 3, samples] to logits [N, classes]."""

    def __init__(self, channels, classes):
        super().__init__()
        self.convolutions = nn.Sequential()
        for layer, stride in enumerate((1, 2, 1, 2)):
            convolution = nn.Conv2d(FILTERS if layer else 1, FILTERS, (5, 1), (stride, 1))
            self.convolutions.extend([convolution, nn.ReLU(), nn.BatchNorm2d(FILTERS)])
        self.project = nn.Linear(FILTERS, 3 * FILTERS, bias=False)
        self.fuse = nn.Linear(channels * FILTERS, 2 * FILTERS)
        self.lstm = nn.LSTM(2 * FILTERS, 2 * FILTERS, batch_first=True)
        self.score = nn.Sequential(
            nn.Linear(2 * FILTERS, 2 * FILTERS), nn.Tanh(), nn.Linear(2 * FILTERS, 1, bias=False)
        )
        self.channel_gain, self.context_gain = nn.Parameter(torch.zeros(1)), nn.Parameter(torch.zeros(1))
        self.dropout = nn.Dropout(0.1)
        self.output = nn.Linear(2 * FILTERS, classes)

    def forward(self, windows):
        x = self.convolutions(windows.flatten(1, 2).transpose(1, 2).unsqueeze(1)).permute(0, 2, 3, 1)
        query, key, value = self.project(x).chunk(3, dim=-1)
        x = x + self.channel_gain * ((query @ key.mT).softmax(-1) @ value)
        states, _ = self.lstm(self.fuse(self.dropout(x).flatten(2)).relu())
        context = (self.score(states).softmax(1) * states).sum(1)
        return self.output(states[:, -1] + self.context_gain * context)
