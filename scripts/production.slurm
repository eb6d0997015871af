#!/usr/bin/env bash
# A production run that requeues itself until it is done:   sbatch scripts/production.slurm inputs/production.toml
# Options before the script's name go to sbatch and replace those below. Arguments after it go to invert.
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --time=24:00:00
#SBATCH --signal=USR1@600
#SBATCH --requeue
#SBATCH --open-mode=append
set -uo pipefail

# One element of a job array has the array's own SLURM_JOB_ID, which addresses all elements.
job_id=$SLURM_JOB_ID
if [[ -v SLURM_ARRAY_TASK_ID ]]; then job_id=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID; fi

# Prints the plugin for srun --mpi: SLURM_MPI_TYPE, else the cluster's MpiDefault, else pmix, else pmi2.
select_mpi_plugin() {
  local plugin=${SLURM_MPI_TYPE:-}
  if [[ -z $plugin ]]; then
    plugin=$(scontrol show config | awk '$1 == "MpiDefault" && $3 != "none" && $3 != "(null)" { print $3 }')
  fi
  if [[ -z $plugin && $(srun --mpi=list 2>&1) == *pmix* ]]; then plugin=pmix; fi
  echo "${plugin:-pmi2}"
}

# Succeeds if invert's arguments set a time limit, as a flag or as a key of the input file.
has_time_limit() {
  local argument
  for argument; do
    case ${argument,,} in
    --time-limit | --time-limit=*) return 0 ;;
    *.toml) grep -qsE "^[^#=]*time-limit[\"']?[[:space:]]*=" -- "$argument" && return 0 ;;
    esac
  done
  return 1
}

# Prints the job's remaining time as H:MM:SS, less a margin of 10% or at most 600 s. Fails if the time is unlimited.
compute_time_limit() {
  [[ $(squeue --noheader --jobs="$job_id" --format=%L) =~ ^(([0-9]+)-)?(([0-9]+):)?([0-9]+):([0-9]+)$ ]] || return 1
  local hours=$((10#0${BASH_REMATCH[2]} * 24 + 10#0${BASH_REMATCH[4]}))
  local seconds=$((hours * 3600 + 10#${BASH_REMATCH[5]} * 60 + 10#${BASH_REMATCH[6]}))
  seconds=$((seconds - (seconds < 6000 ? seconds / 10 : 600)))
  printf '%d:%02d:%02d\n' $((seconds / 3600)) $((seconds / 60 % 60)) $((seconds % 60))
}

arguments=("$@")
if ! has_time_limit "$@" && time_limit=$(compute_time_limit); then arguments+=(--time-limit "$time_limit"); fi

# Either SIGUSR1 or the time limit stops all ranks with exit code 3. Under KillOnBadExit=1 the first rank to exit would
# have the others killed, and srun would return 143. --wait still terminates the step after a rank has crashed.
# The srun of Slurm 22.05 does not inherit --cpus-per-task.
srun --mpi="$(select_mpi_plugin)" --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" --gpu-bind=none \
  --kill-on-bad-exit=0 --wait=60 build/invert "${arguments[@]}"
exit_code=$?

if ((exit_code == 3)); then
  # A requeued job keeps its ID and all options of sbatch. Slurm sends SIGTERM to this script, possibly before scontrol
  # has returned.
  trap '' TERM
  scontrol requeue "$job_id" || echo "production.slurm: cannot requeue job $job_id; submit the same command again" >&2
fi
exit "$exit_code"
