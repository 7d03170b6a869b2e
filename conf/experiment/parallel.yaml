# @package _global_
# With -m: the jobs of a sweep run side by side on this machine. Needs the `joblib` extra.
defaults:
  - override /hydra/launcher: joblib

executor:
  workers: 1
