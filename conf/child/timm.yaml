# Any timm model. The settings are for fine-tuning.
_target_: timm.create_model
name: null # such as resnet18.a1_in1k
pretrained: true
args: {}
epochs: 8
batch_size: 32
lr: 0.001
weight_decay: 0.01
