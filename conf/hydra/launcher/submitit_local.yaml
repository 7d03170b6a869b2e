# In place of the plugin's own option, which hides the GPUs from jobs and stops them after an hour.
_target_: hydra_plugins.hydra_submitit_launcher.submitit_launcher.LocalLauncher
submitit_folder: ${hydra.sweep.dir}/.submitit/%j
name: ${hydra.job.name}
timeout_min: 525600 # a year
gpus_per_node: null # null: all that this shell sees
cpus_per_task: null
mem_gb: null
tasks_per_node: 1
nodes: 1
stderr_to_stdout: false
setup: ${augsearch.keep_gpus:${.gpus_per_node}}
