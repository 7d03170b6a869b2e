net: wrn40_2
lr: 0.003
weight_decay: 0.05
