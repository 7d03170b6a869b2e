# For segmentation, where it is the default.
_target_: augsearch.child.nets.unet
batch_size: 8
crop_size: 64
lr: 0.01
weight_decay: 0.01
