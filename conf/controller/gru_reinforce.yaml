method: reinforce
m: 8
lr: 0.01
entropy_weight: 0.01
