# Your own net, or a LightningModule, which trains by its own hooks.
_target_: null # a class or function that builds it
args: {}
hooks: true # false trains a LightningModule's `forward` as a plain net
epochs: null # 20 for 1,000 images, half that for four times as many
batch_size: null # a DataModule's own, or else 64
lr: 0.003
weight_decay: 0.01
