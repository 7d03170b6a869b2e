_target_: augsearch.child.nets.convnet
batch_size: 64
lr: 0.01
weight_decay: 0.01
