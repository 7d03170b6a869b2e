# @package _global_
# Keeps about 64 workers busy: each round starts while the one before it is still training.
defaults:
  - override /executor: ray

controller:
  m: 384
search:
  trials: 3072
  overlap: 1
