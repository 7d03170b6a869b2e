# @package _global_
# It takes many GPU days. docs/method.md says what differs from the paper.
defaults:
  - paper/autoaugment
  - override /data: cifar10

data:
  train_size: 4000
space:
  fixed:
    HorizontalFlip: { probability: 0.5 }
    Shift: { probability: 1.0, magnitude: 0.125 } # a crop after padding by 4 pixels
  fixed_after:
    Cutout: { probability: 1.0, magnitude: 0.5 } # 16 pixels
