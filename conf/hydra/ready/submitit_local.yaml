# hydra/launcher=submitit_local: the Slurm config, tried on this machine. All jobs start at once.
name: senone
timeout_min: 240
gpus_per_node: 0  # a job uses a GPU if there is one; with 1, it fails without
cpus_per_task: 4
mem_gb: 16
stderr_to_stdout: true
