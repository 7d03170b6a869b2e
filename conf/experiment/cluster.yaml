# @package _global_
# Keeps about 64 workers busy: each round starts while the three before it are still training.
defaults:
  - override /executor: ray

controller:
  m: 48
search:
  trials: 1536
  overlap: 3
