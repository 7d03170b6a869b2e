defaults:
  - gru_ppo

cell: lstm
