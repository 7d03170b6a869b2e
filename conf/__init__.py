"""The Hydra config groups, installed as `augsearch.conf`."""
