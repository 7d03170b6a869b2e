# @package _global_
# It takes many GPU days. docs/method.md says what differs from the paper.
defaults:
  - paper/autoaugment
  - override /data: svhn

data:
  train_size: 1000
space:
  fixed_after:
    Cutout: { probability: 1.0, magnitude: 0.625 } # 20 pixels
