csv:
  _target_: pytorch_lightning.loggers.CSVLogger
  name: "" # so that it writes straight into the child's folder
  version: ""
  flush_logs_every_n_steps: 100
