# @package _global_
# The reference method. Every setting is spelt out, so that new defaults cannot change it.
defaults:
  - override /data: mnist_sample
  - override /child: lenet
  - override /proxy: none
  - override /controller: paper/gru_reinforce
  - override /space: autoaugment

data:
  train_size: 512
child:
  epochs: 30
  batch_size: 64
  loss: cross_entropy
  label_smoothing: 0.0
  optimizer: adamw
  lr: 0.004
  momentum: 0.9
  weight_decay: 0.01
  schedule: cosine
  warmup: 0.1
  patience: null
space:
  sub_policies: 5
  operations: 2
  probability_bins: 11
  magnitude_bins: 10
controller:
  m: 8
search:
  trials: 8000 # 1,000 rounds
  trial_cost: 1.0
  reward: accuracy
  extras: []
