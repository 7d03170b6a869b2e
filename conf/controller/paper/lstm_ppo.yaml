# The controller of the AutoAugment paper. It does not state m, passes or clip.
_target_: augsearch.controllers.recurrent.PPO
m: 8
warm_start: false
cell: lstm
hidden: 100
layers: 1
alpha: 1.0
optimizer: adam
lr: 0.00035
entropy_weight: 0.00001
baseline: null
baseline_decay: 0.95
normalize: false
passes: 4
clip: 0.2
