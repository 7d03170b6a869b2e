_target_: augsearch.child.nets.wrn40_2
epochs: null # 20 for 1,000 images, half that for four times as many
batch_size: 64
lr: 0.003
weight_decay: 0.05
