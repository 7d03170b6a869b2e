_target_: augsearch.child.nets.wrn40_2
batch_size: 64
lr: 0.003
weight_decay: 0.05
