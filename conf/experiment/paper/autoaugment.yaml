# @package _global_
# The search of the AutoAugment paper (Cubuk et al., arXiv:1805.09501), less its data and baseline augmentation.
defaults:
  - override /child: wrn40_2
  - override /proxy: none
  - override /controller: paper/lstm_ppo
  - override /space: autoaugment

child:
  epochs: 120
  batch_size: 128
  optimizer: sgd
  lr: 0.01
  momentum: 0.9
  weight_decay: 0.0001
  schedule: cosine
  warmup: 0.0
space:
  fill: 128
search:
  trials: 15000
  trial_cost: 1.0
  reward: accuracy
  extras: []
  finalists: 5
  winner: joined # 25 sub-policies
