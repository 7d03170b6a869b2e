"""The command, and the Hydra application behind `search` and `evaluate`."""
