_target_: augsearch.child.nets.lenet
epochs: null # 20 for 1,000 images, half that for four times as many
batch_size: 64
lr: 0.004
weight_decay: 0.01
