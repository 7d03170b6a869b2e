# @package _global_
# With -m: Optuna tunes what is swept, such as 'child.lr=interval(0.001,0.03)'. Needs the `optuna` extra.
defaults:
  - override /hydra/sweeper: optuna

verdict:
  seeds: 0 # tuning has no business with the test split

hydra:
  sweeper:
    direction: maximize # the sweeper's own default would look for the worst
    n_trials: 12
    n_jobs: 1
    sampler:
      n_startup_trials: 4 # drawn at random; the sampler's own 10 would leave two to learn from them
