# Every key and its default is in the schema: `augsearch search --cfg job` prints them.
defaults:
  - augsearch_schema
  - data: mnist_sample
  - child: convnet
  - controller: gru
  - space: wide
  - trainer: default
  - executor: local
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none
  - _self_

hydra:
  run:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}
  sweep:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}_sweep
  # A run writes its own config.yaml. Hydra's copy would overwrite an older run's before we could refuse.
  output_subdir: null
  job:
    name: augsearch
  callbacks:
    sweep_watcher:
      _target_: augsearch.application.SweepWatcher
  help:
    header: |
      augsearch search [key=value ...]                  search a policy; -m sweeps over a,b,c
      augsearch evaluate policy=FILE_OR_RECIPE [...]    train with a policy and test it
    footer: |
      --cfg job prints the configuration that some overrides give; --hydra-help lists Hydra's flags.
