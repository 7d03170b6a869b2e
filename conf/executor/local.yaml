_target_: augsearch.executors.local.LocalExecutor
workers: null # one for each usable core, or each GPU
hang_seconds: 900.0 # without a single training step
