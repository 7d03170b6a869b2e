_target_: augsearch.executors.ray_start.start
address: null # of a cluster to join; null starts one on this machine
workers: null # one for each of the cluster's cores, or each GPU
hang_seconds: 900.0 # without a single training step
