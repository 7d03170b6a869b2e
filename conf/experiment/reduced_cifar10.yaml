# @package _global_
# The search of the AutoAugment paper (Cubuk et al., arXiv:1805.09501). It takes many GPU days.
defaults:
  - override /data: cifar10
  - override /child: wrn40_2
  - override /controller: lstm_ppo
  - override /space: autoaugment

data:
  train_size: 4000
child:
  epochs: 120
  batch_size: 128
  optimizer: sgd
  lr: 0.01
  weight_decay: 0.0001
  schedule: cosine
  warmup: 0.0
controller:
  hidden: 100
  layers: 1
  lr: 0.00035
  entropy_weight: 0.00001
  baseline_decay: 0.95
  normalize: false
  warm_start: false
search:
  trials: 15000
  reward: accuracy
  finalists: 5 # joined, they make 25 sub-policies
