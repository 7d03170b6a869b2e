_target_: augsearch.child.nets.mlp
batch_size: 64
lr: 0.003
weight_decay: 0.01
