# child.name: a timm model. The recipe is for fine-tuning.
net: timm
pretrained: true
epochs: 8
batch_size: 32
lr: 0.001
