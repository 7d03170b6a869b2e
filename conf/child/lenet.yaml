_target_: augsearch.child.nets.lenet
batch_size: 64
lr: 0.004
weight_decay: 0.01
