#!/usr/bin/env bash
# A scaling study on four hosts with four GPUs and four network cards each:   sbatch scripts/scaling.slurm
# Arguments after the script's name go to scaling.py: the study file first, then any options.
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --exclusive
#SBATCH --time=0:30:00
set -euo pipefail

# Prints the plugin for srun --mpi: SLURM_MPI_TYPE, else the cluster's MpiDefault, else pmix, else pmi2.
select_mpi_plugin() {
  local plugin=${SLURM_MPI_TYPE:-}
  if [[ -z $plugin ]]; then
    plugin=$(scontrol show config | awk '$1 == "MpiDefault" && $3 != "none" && $3 != "(null)" { print $3 }')
  fi
  if [[ -z $plugin && $(srun --mpi=list 2>&1) == *pmix* ]]; then plugin=pmix; fi
  echo "${plugin:-pmi2}"
}

# bind_rank.sh selects the cores, so a step needs all cores of its hosts. Any --cpus-per-task that srun inherits would
# restrict it to cores of Slurm's choice.
unset SLURM_CPUS_PER_TASK SRUN_CPUS_PER_TASK SLURM_TRES_PER_TASK

# Each step is spread evenly over the fewest hosts that hold it. Pack, which may be the cluster's default, ignores
# --ntasks-per-node and starts one rank per core of the first host.
launcher="srun --mpi=$(select_mpi_plugin) --ntasks {ranks} --nodes {hosts} --distribution=block,NoPack"
# Every rank must see all GPUs of its host, or it cannot map its neighbours' memory: hence --gpu-bind=none.
launcher+=" --gpu-bind=none --cpu-bind=none --kill-on-bad-exit=1 scripts/bind_rank.sh"

if [[ ${1:--} == -* ]]; then set -- inputs/scaling_16.toml "$@"; fi
scripts/scaling.py --output "study_$SLURM_JOB_ID" --hardware "$SLURM_JOB_PARTITION" --launcher "$launcher" \
  --ranks-per-host "$SLURM_NTASKS_PER_NODE" --max-ranks $((SLURM_JOB_NUM_NODES * SLURM_NTASKS_PER_NODE)) "$@"
