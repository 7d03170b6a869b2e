net: resnet18
lr: 0.002
weight_decay: 0.05
