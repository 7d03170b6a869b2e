# A GRU that learns by REINFORCE from each round's rewards.
_target_: augsearch.controllers.recurrent.Reinforce
m: 8 # policies in a round
cell: gru
hidden: 64
layers: 2
alpha: 1.0 # multiplies the learnt logits; lower explores more
optimizer: adam
lr: 0.01
entropy_weight: 0.01
baseline: null # where the moving baseline starts; null: the first round's mean reward
baseline_decay: 0.7
normalize: true # divide advantages by their root mean square
