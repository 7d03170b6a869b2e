# The controller of +experiment=mnist_lenet. Every setting is spelt out, so that new defaults cannot change it.
_target_: augsearch.controllers.recurrent.Reinforce
m: 8
warm_start: false
cell: gru
hidden: 64
layers: 2
alpha: 0.2
optimizer: sgd
lr: 0.01
entropy_weight: 0.0
baseline: 0.88
baseline_decay: 0.7
normalize: false
