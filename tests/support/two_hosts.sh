#!/usr/bin/env bash
# Runs Open MPI's mpirun with the given arguments on two hosts of two ranks each. The hosts are network namespaces of this
# machine, connected by a veth pair. Exits with 77 if they cannot be created.
set -euo pipefail
self=$(realpath "$0")

case ${1:-} in
--shell) # what mpirun calls instead of ssh
  exec ip netns exec "$2" unshare --uts sh -c "hostname $2; ${*:3}"
  ;;
--inside) # the namespaces have a private mount table, and are destroyed when this process exits
  shift
  hosts=(host-1 host-2)
  {
    mkdir -p /run/netns && mount -t tmpfs none /run/netns &&
      ip netns add "${hosts[0]}" && ip netns add "${hosts[1]}" &&
      ip link add veth0 netns "${hosts[0]}" type veth peer name veth0 netns "${hosts[1]}"
  } || exit 77
  for host in "${hosts[@]}"; do
    ip -n "$host" address add "192.0.2.${host#host-}/24" dev veth0
    ip -n "$host" link set veth0 up
    ip -n "$host" link set lo up
  done
  hostname "${hosts[0]}"
  # Open MPI 5 renamed these components.
  launcher=ssh shared_memory=sm
  if "$(dirname "$self")/test_mpirun" --version | grep -qE '\) [1-4]\.'; then launcher=rsh shared_memory=vader; fi
  exec ip netns exec "${hosts[0]}" "$(dirname "$self")/test_mpirun" --host "${hosts[0]}:2,${hosts[1]}:2" -n 4 --bind-to none \
    --mca plm "$launcher" --mca if_base_do_not_resolve 1 \
    --mca "plm_${launcher}_agent" "$self --shell" --mca btl "self,$shared_memory,tcp" \
    --mca mpi_yield_when_idle 1 -x OMP_NUM_THREADS=1 "$@"
  ;;
*)
  command -v ip >/dev/null && unshare --mount true &&
    "$(dirname "$self")/test_mpirun" --version | grep -qE 'Open ?(MPI|RTE)' || exit 77
  exec unshare --mount --uts "$self" --inside "$@"
  ;;
esac
