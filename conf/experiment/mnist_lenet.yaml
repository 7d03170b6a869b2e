# @package _global_
# The reference method. Every setting is spelt out, so that new defaults cannot change it.
defaults:
  - override /data: mnist_sample
  - override /child: lenet
  - override /controller: gru_reinforce
  - override /space: autoaugment

data:
  train_size: 512
child:
  epochs: 30
  batch_size: 64
space:
  sub_policies: 5
  operations: 2
  probability_bins: 11
  magnitude_bins: 10
controller:
  cell: gru
  layers: 2
  alpha: 0.2
  m: 8
  optimizer: sgd
  lr: 0.01
  baseline: 0.88
  baseline_decay: 0.7
  normalize: false
  entropy_weight: 0.0
  warm_start: false
search:
  trials: 8000 # 1,000 rounds
  reward: accuracy
