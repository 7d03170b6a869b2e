# @package _global_
# With -m: a SLURM job for each run of a sweep. Needs the `submitit` extra.
defaults:
  - override /hydra/launcher: submitit_slurm

search:
  resume: true # a requeued job gets the same folder, and goes on from where it was

hydra:
  launcher:
    cpus_per_task: 8
    mem_gb: 16
    timeout_min: 240
    max_num_timeout: 20
