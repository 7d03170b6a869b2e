_target_: augsearch.child.nets.resnet18
batch_size: 64
lr: 0.002
weight_decay: 0.05
