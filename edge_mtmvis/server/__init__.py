"""The fine-tuner. Only `tuner`, `starts` and `worker` import torch, so the API stays light."""
