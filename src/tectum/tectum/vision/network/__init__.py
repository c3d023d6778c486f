"""The pretrained network: its weights, its graph, and running it."""
