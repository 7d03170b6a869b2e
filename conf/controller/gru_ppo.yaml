method: ppo
m: 8
passes: 4
entropy_weight: 0.01
