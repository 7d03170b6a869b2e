net: mlp
lr: 0.003
