"""The networks, in torch. Their forward passes are also the source of the exported graphs."""
