net: lenet
lr: 0.004
