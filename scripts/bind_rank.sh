#!/usr/bin/env bash
# Under srun, starts invert on the GPU, cores, memory and network card of one NUMA node. Fill in the lists for your
# hosts from `nvidia-smi topo -m`; entry n is for local rank n.
set -euo pipefail

gpus=(0 1 2 3)
numa_nodes=(0 0 1 1)
cores=(0-7 8-15 32-39 40-47)
network_devices=(mlx5_0 mlx5_1 mlx5_2 mlx5_3)

local_rank=${SLURM_LOCALID:?is not set; start bind_rank.sh with srun}
for list in gpus numa_nodes cores network_devices; do
  if [[ ! -v "${list}[$local_rank]" ]]; then
    echo "bind_rank.sh: the list $list has no entry for local rank $local_rank on $HOSTNAME;" \
      "extend it, or reduce --ntasks-per-node" >&2
    exit 2
  fi
done

export UCX_NET_DEVICES=${network_devices[local_rank]}:1
exec numactl --physcpubind="${cores[local_rank]}" --membind="${numa_nodes[local_rank]}" "$@" --device "${gpus[local_rank]}"
