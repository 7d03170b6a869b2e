# A GRU that learns by PPO from a Gaussian process of all trials so far.
_target_: augsearch.controllers.model_based.ModelBased
cell: gru
hidden: 64
layers: 2
alpha: 1.0 # multiplies the learnt logits; lower explores more
optimizer: adam
lr: 0.01
entropy_weight: 0.1
passes: 2 # gradient steps on each batch
clip: 0.2
rehearsals: 4 # batches that the process scores between rounds
