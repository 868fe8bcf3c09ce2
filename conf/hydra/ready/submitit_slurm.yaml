# hydra/launcher=submitit_slurm: a job array, with the resources of submitit_local and a GPU.
defaults:
  - submitit_local
  - _self_

gpus_per_node: 1
array_parallelism: 16
max_num_timeout: 5  # a job that runs out of time saves, and is queued again
