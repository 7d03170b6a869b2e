"""Hydra at the edge: overrides and YAML in, typed settings and the user's objects out."""
