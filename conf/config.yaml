# The keys that all options of a group share. Each option's file changes some and adds its own;
# docs/configuration.md explains them.
defaults:
  - _self_
  - data: mnist_sample
  - task: auto
  - child: convnet
  - proxy: auto
  - trainer: default
  - callbacks: none
  - logger: none
  - space: wide
  - controller: gru
  - executor: local
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seed: 0
policy: null # for `evaluate`: a policy file, a run folder or a recipe's name

task:
  name: auto

data:
  reader:
    _target_: augsearch.data.readers.objects.read # of the Dataset or DataModule that data._target_ builds
  split_seed: 0
  train_size: null # null sizes follow the number of images
  val_size: null
  test_size: null
  image_size: null
  resize: null # crop or squeeze; null: photos of mixed shapes are cropped for a real model
  near_copies: true # false: only identical images count as copies
  max_pixels: 100000000 # of one image file
  max_gigabytes: 8.0 # of the images held in memory

child:
  module: augsearch.child.module.Classifier # the LightningModule that trains the net
  epochs: null # 20 for 1,000 images, half that for four times as many; 32 for 100 masks
  batch_size: null # a DataModule's own, or else 64; 8 for masks and boxes
  crop_size: null # segmentation trains on random crops of larger images; null: 256
  lr: 0.003
  weight_decay: 0.01
  loss: cross_entropy # binary for several labels, and absolute error for numbers; or {_target_: ...}
  label_smoothing: 0.0
  optimizer: adamw # adam, sgd or {_target_: ...}
  momentum: 0.9
  schedule: cosine # linear, constant or {_target_: ...}
  warmup: 0.1 # the share of steps over which the rate rises
  patience: null # stop after this many epochs without a better validation reward
  mean: null # of pixels from 0 to 1; null: what pretrained weights expect, or else the training images' own
  std: null
  log_curves: false
  compiled: true # take the fast path where it does the same as the plain one

proxy:
  when: dear # the search trains a stand-in for the child: always, never, or if the child is dear
  stand_ins: [features, small, shrunk] # it takes the one that agrees best with the child
  least_agreement: 0.5 # below this rank correlation with the child, the search trains the child after all

space:
  sub_policies: 5
  operations: 2
  probability_bins: 11
  magnitude_bins: 10
  continuous: false
  exclude: []
  caps: {} # function: its strongest magnitude
  fixed: {} # function: {probability, magnitude}, ahead of the searched steps
  fixed_after: {} # the same, after them
  interpolation: null # nearest or bilinear; null: searched, where the space does
  fill: null # a grey level or reflect; null as above
  functions: {} # name: {_target_, magnitudes, signed}

controller:
  m: 16 # policies in a round
  warm_start: true # begin at stock-like policies and mild settings, where the space has them

search:
  budget: null # for the whole run, such as 90s, 30m or 2h; null: the sizes below, or less for a dear child
  dry_run: false # print the plan and stop
  trials: 96
  trial_cost: 0.3 # of a full child's; trials get smaller or fewer images, and only then fewer epochs
  folds: null # whether training images take turns to validate; null: if there are few, and not your own split
  reward: calibrated # accuracy, auroc or f1
  monitor: null # a metric that the child logs in validation, in place of `reward`
  mode: null # of that metric: max or min
  overlap: 0 # rounds that may start before an earlier one is told
  finalists: 5
  playoff_seeds: 4 # for the entries that last the whole play-off
  recipes: true # whether a fixed recipe may win the play-off
  winner: playoff # or joined: the finalists joined, whatever the play-off shows
  simplify: true # end on a short list of steps, and measure what each is worth
  extras: [mix, views] # what validation may add to the policy, for PolicyMix and PolicyViews
  resume: false # continue the run that is in the folder, if it has this configuration

verdict:
  seeds: 5
  epochs: null # null: as in the search
  train_size: null
  keep_weights: false
  rivals: [] # recipe names, policy files and dotted names of your own transforms

executor:
  pack: null # the most children that a worker trains as one; null: 1 on CPU, 32 on CUDA
  retries: 2 # of a child that raised an error, or whose worker died or hung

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
    local_launcher:
      _target_: augsearch.cli.sweep.LocalLauncherDefaults
    sweep_report:
      _target_: augsearch.cli.sweep.SweepReport
  help:
    header: |
      augsearch search [key=value ...]                  search a policy; -m sweeps over a,b,c
      augsearch evaluate policy=FILE_OR_RECIPE [...]    train with a policy and test it
    footer: |
      --cfg job prints the configuration that some overrides give; --hydra-help lists Hydra's flags.
