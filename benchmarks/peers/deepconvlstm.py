"""DeepConvLSTM (Ordóñez and Roggen, Sensors 2016), at its paper's size."""

import torch
from torch import nn

FILTERS = 64
UNITS = 128


class DeepConvLSTM(nn.Module):
    """Windows [N, streams, 3, samples] to logits [N, classes]."""

    def __init__(self, channels, classes):
        super().__init__()
        self.convolutions = nn.Sequential()
        for layer in range(4):
            self.convolutions.extend([nn.Conv2d(FILTERS if layer else 1, FILTERS, (5, 1)), nn.ReLU()])
        self.dropout = nn.Dropout(0.5)
        self.lstm = nn.LSTM(FILTERS * channels, UNITS, num_layers=2, batch_first=True, dropout=0.5)
        self.output = nn.Linear(UNITS, classes)
        for name, weight in self.named_parameters():
            (nn.init.zeros_ if "bias" in name else nn.init.orthogonal_)(weight)

    def forward(self, windows):
        x = self.convolutions(windows.flatten(1, 2).transpose(1, 2).unsqueeze(1))
        states, _ = self.lstm(self.dropout(x.transpose(1, 2).flatten(2)))
        return self.output(self.dropout(states[:, -1]))


class _HalfDropout(nn.Module):
    """`nn.Dropout(0.5)` from one random number for eight values, which saves a ninth of a step."""

    def forward(self, x):
        if not self.training:
            return x
        kept = torch.empty(x.numel() // 8, dtype=torch.int64).random_().view(torch.uint8) & 1
        return x * (2 * kept).view(x.shape)


class MixedPrecisionDeepConvLSTM(DeepConvLSTM):
    """Float32 weights and bfloat16 products: twice as fast on a processor with instructions for those."""

    def __init__(self, channels, classes):
        super().__init__(channels, classes)
        self.dropout = _HalfDropout()

    def forward(self, windows):
        with torch.autocast("cpu"):
            return super().forward(windows).float()
