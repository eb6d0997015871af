#!/usr/bin/env bash
# The build/invert of test_slurm.py. Records the rank's environment and arguments, then runs INVERT_PROGRAM on the CPU.
#   STUB_EXIT_CODES  exit codes by array index: exit with that code instead of running INVERT_PROGRAM
#   WAIT_FOR_SIGNAL  if set, the job's first run does not get past MPI_Init until it has received SIGUSR1
set -u
trap '' USR1

record=records/$SLURM_JOB_ID.${SLURM_RESTART_COUNT:-0}.$SLURM_STEP_ID.$SLURM_PROCID
ARGUMENTS=$* PID=$$ AFFINITY=$(awk '/^Cpus_allowed_list/ { print $2 }' /proc/$$/status) env >"$record.tmp"
mv "$record.tmp" "$record.env"

if [[ -v STUB_EXIT_CODES ]]; then
  read -ra exit_codes <<<"$STUB_EXIT_CODES"
  exit "${exit_codes[${SLURM_ARRAY_TASK_ID:-0}]}"
fi

command=("$INVERT_PROGRAM" --target cpu)
while (($#)); do
  if [[ $1 == --device ]]; then shift; else command+=("$1"); fi
  shift
done
[[ -v WAIT_FOR_SIGNAL && ${SLURM_RESTART_COUNT:-0} == 0 && $SLURM_PROCID == 1 ]] || exec "${command[@]}"

# invert installs its handler before MPI_Init, where the other ranks block until this one starts.
has_root_rank_installed_handler() {
  local pid mask
  pid=$(sed -n 's/^PID=//p' "${record%.*}.0.env") &&
    mask=$(awk '/^SigCgt/ { print $2 }' "/proc/$pid/status") &&
    ((16#$mask >> ($(kill -l USR1) - 1) & 1))
}
until has_root_rank_installed_handler 2>/dev/null; do sleep 0.05; done

is_signalled=0
trap 'is_signalled=1' USR1
touch "$SLURM_JOB_ID.ready"
until ((is_signalled)); do sleep 0.2; done
"${command[@]}"
exit_code=$?
# This rank exits last, so that KillOnBadExit would kill it.
sleep 1
exit "$exit_code"
