# @package _global_
defaults:
  - reduced_cifar10
  - override /data: svhn

data:
  train_size: 1000
