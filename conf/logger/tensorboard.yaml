tensorboard:
  _target_: pytorch_lightning.loggers.TensorBoardLogger
  name: "" # so that it writes straight into the child's folder
  version: ""
  default_hp_metric: false
