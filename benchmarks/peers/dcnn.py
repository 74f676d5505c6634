"""DCNN (Yang et al., IJCAI 2015): three convolutions along each channel, and a layer that unifies them."""

from torch import nn


class DCNN(nn.Module):
    """Windows [N, streams, 3, samples] to logits [N, classes]."""

    def __init__(self, channels, classes):
        super().__init__()
        self.layers = nn.Sequential()
        for inputs, outputs, pool in ((1, 50, 4), (50, 40, 4)):
            pooling = nn.MaxPool2d((pool, 1), ceil_mode=True)
            self.layers.extend([nn.Conv2d(inputs, outputs, (5, 1), padding=(2, 0)), pooling, nn.ReLU()])
        self.layers.extend([nn.Conv2d(40, 20, (3, 1), padding=(1, 0)), nn.ReLU()])
        self.output = nn.Sequential(nn.Linear(20 * channels, 400), nn.ReLU(), nn.Linear(400, classes))

    def forward(self, windows):
        return self.output(self.layers(windows.flatten(1, 2).transpose(1, 2).unsqueeze(1)).mean(2).flatten(1))
